import { useState } from 'react'
import { sendsOnEnter } from '../composer/composer'
import { Button } from '../ui/button'
import { Dialog, DialogActions } from '../ui/dialog'
import { ErrorText } from '../ui/page'
import { useAction } from '../ui/use-action'

interface Props {
  title: string
  description: string
  initial?: string
  /** If it rejects, the dialog stays with the note and the reason. */
  onFork: (note: string) => Promise<unknown>
  onClose: () => void
}

export function NoteDialog({ initial = '', onFork, ...dialog }: Props) {
  const [note, setNote] = useState(initial)
  const { pending, error, run } = useAction(() => onFork(note).then(dialog.onClose))
  const ready = !pending && note.trim() !== ''

  return (
    <Dialog {...dialog} className="w-[520px]">
      <textarea
        aria-label="Note"
        placeholder="What should the fork do differently?"
        value={note}
        onChange={({ target }) => setNote(target.value)}
        onKeyDown={(event) => {
          if (!sendsOnEnter(event)) return
          event.preventDefault()
          if (ready) void run()
        }}
        className="field field-sizing-content h-auto! max-h-[40vh] min-h-20 resize-none py-2"
      />
      <ErrorText>{error}</ErrorText>
      <DialogActions>
        <Button onClick={dialog.onClose}>Cancel</Button>
        <Button variant="primary" disabled={!ready} onClick={run}>
          Start the fork
        </Button>
      </DialogActions>
    </Dialog>
  )
}
