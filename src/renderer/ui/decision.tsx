import { type ReactNode, useState } from 'react'
import type { Answer } from '../../protocol/requests'
import { Button } from './button'
import { useKept } from './kept'

/** The row that answers an approval: the ways to allow, which are `children`, then Deny with its optional note. */
export function Decision({ onDeny, children }: { onDeny: (answer: Answer) => void; children: ReactNode }) {
  const [note, setNote] = useKept<string | null>('note', null)
  const [asked, setAsked] = useState(false)
  return (
    <form
      className="flex flex-wrap items-center gap-2"
      onSubmit={(event) => {
        event.preventDefault()
        onDeny({ kind: 'deny', note: note?.trim() || undefined })
      }}
    >
      {children}
      <Button type="submit">Deny</Button>
      {note === null ? (
        <Button
          variant="ghost"
          onClick={() => {
            setNote('')
            setAsked(true)
          }}
        >
          Add a note
        </Button>
      ) : (
        <input
          // biome-ignore lint/a11y/noAutofocus: the person just asked for this field
          autoFocus={asked}
          aria-label="Note"
          placeholder="Say why not, or what to do instead. Enter denies."
          value={note}
          onChange={({ target }) => setNote(target.value)}
          className="field w-full"
        />
      )}
    </form>
  )
}
