import { useState } from 'react'
import type { Run } from '../../../protocol/runs'
import { desktop, engine, tildePath } from '../../client/client'
import { Button } from '../../ui/button'
import { Dialog, DialogActions, FormActions } from '../../ui/dialog'
import { showFailure } from '../../ui/toast'
import { useAction } from '../../ui/use-action'

export function SaveDialog({ workflow, onClose }: { workflow: Run; onClose: () => void }) {
  const [name, setName] = useState(workflow.label.slice(0, 60))
  const [overwrite, setOverwrite] = useState(false)
  const [file, setFile] = useState<string | null>(null)
  const save = useAction(() => engine.call('saveWorkflow', { run: workflow.key, name, overwrite }).then(setFile))

  if (file) {
    return (
      <Dialog
        key="saved"
        title="Workflow saved"
        description={`It is in ${tildePath(file)}, and every project can start it.`}
        onClose={onClose}
      >
        <DialogActions>
          <Button onClick={() => desktop.showInFolder(file).catch(showFailure)}>Show in folder</Button>
          <Button variant="primary" onClick={onClose}>
            Done
          </Button>
        </DialogActions>
      </Dialog>
    )
  }
  return (
    <Dialog
      title="Save as a file"
      description="Its steps become a YAML file that you can edit and start again."
      onClose={onClose}
    >
      <form className="flex flex-col gap-3" onSubmit={save.run}>
        <input
          aria-label="Name"
          required
          maxLength={60}
          value={name}
          onChange={({ target }) => setName(target.value)}
          className="field"
        />
        <label className="flex items-center gap-2 text-muted text-sm">
          <input type="checkbox" checked={overwrite} onChange={({ target }) => setOverwrite(target.checked)} />
          Replace a file of that name
        </label>
        <FormActions verb="Save" action={save} disabled={!name.trim()} onCancel={onClose} />
      </form>
    </Dialog>
  )
}
