import { useState } from 'react'
import type { Restored, UndoPreview } from '../../../protocol/api/changes'
import type { RunKey } from '../../../protocol/ids'
import { showInvisible } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { Dialog, FormActions } from '../../ui/dialog'
import { useAction } from '../../ui/forms'

const ACTIONS = { restore: 'Restore', delete: 'Delete', recreate: 'Bring back' }
const MAX_LISTED = 500

interface Props {
  run: RunKey
  messageId: number
  preview: UndoPreview
  onDone: (restored: Restored) => void
  onClose: () => void
}

/** Shows what Undo will do, and lets the person leave files out. */
export function UndoDialog({ run, messageId, preview: { files, leftAlone }, onDone, onClose }: Props) {
  const [keep, setKeep] = useState<string[]>([])
  const undo = useAction(async () => {
    onDone(await engine.call('undo', { run, messageId, keep }))
    onClose()
  })
  const unsure = files.flatMap(({ path, unsure }) => (unsure ? path : []))
  const listed = files.toSorted((a, b) => Number(b.unsure) - Number(a.unsure)).slice(0, MAX_LISTED)
  return (
    <Dialog
      title="Undo the changes of this message?"
      description={files.length ? 'Redo can bring them back.' : 'There is nothing that can be put back.'}
      className="w-[560px]"
      onClose={onClose}
    >
      <form onSubmit={undo.run} className="flex min-h-0 flex-col gap-3">
        <ul className="card min-h-0 divide-y overflow-y-auto text-sm">
          {listed.map(({ path, action, unsure }) => (
            <li key={path}>
              <label className="flex items-center gap-2 px-3 py-1.5">
                <input
                  type="checkbox"
                  className="accent-accent"
                  checked={!keep.includes(path)}
                  onChange={({ target }) =>
                    setKeep(target.checked ? keep.filter((kept) => kept !== path) : [...keep, path])
                  }
                />
                <span className="wrap-anywhere min-w-0 flex-1 font-mono">{showInvisible(path)}</span>
                {unsure && <Chip tone="warn">May be yours</Chip>}
                <span className="shrink-0 text-muted">{keep.includes(path) ? 'Keep' : ACTIONS[action]}</span>
              </label>
            </li>
          ))}
          {files.length > listed.length && (
            <li className="px-3 py-1.5 text-muted">and {files.length - listed.length} more</li>
          )}
          {leftAlone.slice(0, MAX_LISTED).map(({ path, why }) => (
            <li key={path} className="wrap-anywhere px-3 py-1.5 text-muted">
              <span className="font-mono">{showInvisible(path)}</span> stays, because {why}.
            </li>
          ))}
        </ul>
        {unsure.length > 0 && (
          <div className="flex items-center gap-3 text-muted text-sm">
            <p className="flex-1">
              Marked files changed while a command ran, so you or another program may have changed them.
            </p>
            <Button onClick={() => setKeep([...new Set([...keep, ...unsure])])}>Leave them out</Button>
          </div>
        )}
        <FormActions verb="Undo" action={undo} disabled={keep.length === files.length} onCancel={onClose} />
      </form>
    </Dialog>
  )
}
