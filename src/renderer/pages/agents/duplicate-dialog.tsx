import { useState } from 'react'
import type { Agent } from '../../../protocol/agents'
import { engine } from '../../client/client'
import { useProjectScope } from '../../state/navigation'
import { Dialog, FormActions } from '../../ui/dialog'
import { Labelled } from '../../ui/rows'
import { useAction } from '../../ui/use-action'

interface DuplicateDialogProps {
  agent: Agent
  onDone: (copy: Agent) => void
  onClose: () => void
}

export function DuplicateDialog({ agent, onDone, onClose }: DuplicateDialogProps) {
  const scope = useProjectScope()
  const [name, setName] = useState(`${agent.name.split(':').at(-1)}-copy`)
  const duplicate = useAction(async () => {
    onDone(await engine.call('duplicateAgent', { name: agent.name, as: name.trim(), ...scope }))
    onClose()
  })
  return (
    <Dialog
      title={`Duplicate ${agent.name}`}
      description="The copy is a file of your own, which you can edit and use in every project."
      onClose={onClose}
    >
      <form onSubmit={duplicate.run} className="flex flex-col gap-3">
        <Labelled label="Name">
          <input
            value={name}
            maxLength={200}
            onChange={(event) => setName(event.target.value)}
            onFocus={(event) => event.target.select()}
            className="field"
          />
        </Labelled>
        <FormActions verb="Duplicate" action={duplicate} disabled={!name.trim()} onCancel={onClose} />
      </form>
    </Dialog>
  )
}
