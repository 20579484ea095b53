import { Redo2, Undo2 } from 'lucide-react'
import { useState } from 'react'
import type { Restored, UndoPreview } from '../../../protocol/api/changes'
import type { RunKey } from '../../../protocol/ids'
import { plural, showInvisible } from '../../../protocol/text'
import { desktop, engine } from '../../client/engine'
import { useTree } from '../../state/tree'
import { Button } from '../../ui/button'
import { useAction } from '../../ui/forms'
import { ErrorText } from '../../ui/page'
import { showFailure } from '../../ui/toast'
import { UndoDialog } from './undo-dialog'
import { useChangeSummary } from './use-changes'

/** Takes back, or brings back, all that one message from the person changed. Nothing if it changed nothing. */
export function UndoMessage({ run, messageId }: { run: RunKey; messageId: number }) {
  const conversation = useTree(({ runs }) => runs.get(run)?.conversation)
  const changes = useChangeSummary(conversation)?.messages.find((message) => message.messageId === messageId)
  const [restored, setRestored] = useState<Restored>()
  const [preview, setPreview] = useState<UndoPreview>()
  const message = { run, messageId }
  const undo = useAction(async () => setPreview(await engine.call('previewUndo', message)))
  const redo = useAction(async () => setRestored(await engine.call('redo', message)))
  if (!changes) return null

  const { files, undone, problems } = changes
  const { leftAlone = [], setAside } = restored ?? {}
  const counts = [files && `${plural(files, 'file')} changed`, undone && `${plural(undone, 'file')} put back`]
  const notes = [
    ...problems,
    ...leftAlone.map(({ path, why }) => `${showInvisible(path)} was left alone because ${why}.`),
  ]
  return (
    <div className="flex flex-col items-end text-right text-muted text-sm">
      <div className="flex items-center">
        <span role="status" className="mr-1">
          {counts.filter(Boolean).join(' · ')}
        </span>
        {files > 0 && (
          <Button
            variant="ghost"
            className="px-1.5!"
            title="Put back the files that this message changed"
            onClick={undo.run}
          >
            <Undo2 size={13} aria-hidden />
            Undo
          </Button>
        )}
        {undone > 0 && (
          <Button variant="ghost" className="px-1.5!" title="Make those changes again" onClick={redo.run}>
            <Redo2 size={13} aria-hidden />
            Redo
          </Button>
        )}
      </div>
      <div aria-live="polite" className="wrap-anywhere text-warn">
        {notes.map((note) => (
          <p key={note}>{note}</p>
        ))}
      </div>
      {setAside && (
        <Button
          variant="ghost"
          className="px-1.5!"
          title="They are kept for 7 days"
          onClick={() => desktop.showInFolder(setAside).catch(showFailure)}
        >
          Show copies of the files that may be yours
        </Button>
      )}
      <ErrorText>{undo.error ?? redo.error}</ErrorText>
      {preview && (
        <UndoDialog {...message} preview={preview} onDone={setRestored} onClose={() => setPreview(undefined)} />
      )}
    </div>
  )
}
