import { useState } from 'react'
import type { Isolation } from '../../../protocol/jobs'
import { Button } from '../../ui/button'
import { Dialog, DialogActions } from '../../ui/dialog'
import { ErrorText } from '../../ui/page'
import { useAction } from '../../ui/use-action'
import { sendsOnEnter } from '../composer/composer'

interface Props {
  title: string
  description: string
  initial?: string
  /** The fork gets a worktree if the person does not say, provided that the project is a git repository. */
  isolatedByDefault?: boolean
  /** If it rejects, the dialog stays with the note and the reason. */
  onFork: (fork: { note: string; isolation?: Isolation }) => Promise<unknown>
  onClose: () => void
}

export function NoteDialog({ initial = '', isolatedByDefault = false, onFork, ...dialog }: Props) {
  const [note, setNote] = useState(initial)
  const [isolation, setIsolation] = useState<Isolation>()
  const { pending, error, run } = useAction(() => onFork({ note, isolation }).then(dialog.onClose))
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
      <label className="flex items-start gap-2">
        <input
          type="checkbox"
          className="mt-1"
          checked={isolation ? isolation === 'worktree' : isolatedByDefault}
          onChange={({ target }) => setIsolation(target.checked ? 'worktree' : 'none')}
        />
        <span>
          Work in a git worktree
          <span className="block text-muted text-sm">
            In a git project, its edits stay apart from your files until you apply them.
          </span>
        </span>
      </label>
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
