import { type ReactNode, useState } from 'react'
import type { Answer } from '../../protocol/requests'
import { Button } from './button'

/** The row that answers an approval: the ways to allow, which are `children`, then Deny with its optional note. */
export function Decision({ onDeny, children }: { onDeny: (answer: Answer) => void; children: ReactNode }) {
  const [note, setNote] = useState<string | null>(null)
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
        <Button variant="ghost" onClick={() => setNote('')}>
          Add a note
        </Button>
      ) : (
        <input
          // biome-ignore lint/a11y/noAutofocus: the person just asked for this field
          autoFocus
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
