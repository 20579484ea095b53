import { GitBranch, Pencil } from 'lucide-react'
import { useState } from 'react'
import type { ApiInput } from '../../../protocol/api'
import type { RunView } from '../../../protocol/api/run-view'
import { splitFiles, withFiles } from '../../../protocol/attached-files'
import type { RunKey } from '../../../protocol/ids'
import type { Isolation } from '../../../protocol/jobs'
import type { Image } from '../../../protocol/messages'
import { engine } from '../../client/engine'
import type { AttachedImage } from '../../state/drafts'
import { navigate } from '../../state/navigation'
import { useTree } from '../../state/tree'
import { Button, IconButton } from '../../ui/button'
import { Dialog, DialogActions } from '../../ui/dialog'
import { useAction } from '../../ui/forms'
import { useKeptText } from '../../ui/kept'
import { ErrorText } from '../../ui/page'
import { showFailure } from '../../ui/toast'
import { useChangeCount } from '../changes/use-changes'
import { sendsOnEnter } from '../composer/composer'

interface NoteDialogProps {
  /** What is forked: a run, at one of its messages or else at its end. */
  source: { run: RunKey; at?: number }
  title: string
  description: string
  initial?: string
  /** The fork gets a worktree if the person does not say, provided that the project is a git repository. */
  isolatedByDefault?: boolean
  /** If it rejects, the dialog stays with the note and the reason. */
  onFork: (fork: { note: string; isolation?: Isolation }) => Promise<unknown>
  onClose: () => void
}

function NoteDialog({ source, initial = '', isolatedByDefault = false, onFork, ...dialog }: NoteDialogProps) {
  const { value: note, field, discard } = useKeptText(`fork at ${source.at ?? 'end'}`, initial, [source.run])
  function finish() {
    discard()
    dialog.onClose()
  }
  const [isolation, setIsolation] = useState<Isolation>()
  const { pending, error, run } = useAction(() => onFork({ note, isolation }).then(finish))
  const ready = !pending && note.trim() !== ''

  return (
    <Dialog {...dialog} className="w-[520px]">
      <textarea
        aria-label="Note"
        placeholder="What should the fork do differently?"
        {...field}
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
        <Button onClick={finish}>Cancel</Button>
        <Button variant="primary" disabled={!ready} onClick={run}>
          Start the fork
        </Button>
      </DialogActions>
    </Dialog>
  )
}

export async function forkConversation(input: ApiInput<'fork'>): Promise<void> {
  navigate.toConversation(await engine.call('fork', input))
}

interface Place {
  run: RunKey
  at: number
}

/** Only a conversation forks at an earlier message. A child forks from its panel. */
const useIsConversation = (run: RunKey) => useTree(({ runs }) => runs.get(run)?.kind === 'conversation')

export function ForkFromHere(place: Place) {
  const { pending, run } = useAction(() => forkConversation(place).catch(showFailure))
  if (!useIsConversation(place.run)) return null
  return <IconButton icon={GitBranch} label="Fork from here" disabled={pending} onClick={run} />
}

export function EditIntoFork({ text, images, ...place }: Place & { text: string; images?: Image[] }) {
  const [editing, setEditing] = useState(false)
  if (!useIsConversation(place.run)) return null
  const { words, files } = splitFiles(text)
  const kept = files.length || images?.length ? ' and the same attachments' : ''
  return (
    <>
      <IconButton icon={Pencil} label="Edit into a fork" aria-expanded={editing} onClick={() => setEditing(true)} />
      {editing && (
        <NoteDialog
          source={place}
          title="Edit into a fork"
          description={`A new conversation goes on from just before this message, with your new words${kept}. This one stays as it is.`}
          initial={words}
          onFork={({ note, isolation }) =>
            forkConversation({
              ...place,
              replace: true,
              isolation,
              note: withFiles(note, files),
              images: images as AttachedImage[] | undefined,
            })
          }
          onClose={() => setEditing(false)}
        />
      )}
    </>
  )
}

interface Props {
  run: RunView
  onForked?: (fork: RunKey) => void
  onClose: () => void
}

/** Asks for the note on which a subagent or a workflow step is forked. */
export function ForkChildDialog({ run, onForked, onClose }: Props) {
  const hasEdited = useChangeCount(run.key) > 0
  const isStep = useTree(({ runs }) => run.parent !== null && runs.get(run.parent)?.kind === 'workflow')
  return (
    <NoteDialog
      source={{ run: run.key }}
      title={`Fork ${run.label}`}
      description={
        isStep
          ? 'The fork starts with all that this step knows, and follows your note. Steps that need it and have not started read both answers.'
          : 'The fork starts with all that this subagent knows, follows your note, and reports to the same parent.'
      }
      isolatedByDefault={hasEdited || run.worktree !== null}
      onFork={(fork) => engine.call('fork', { run: run.key, ...fork }).then(onForked)}
      onClose={onClose}
    />
  )
}
