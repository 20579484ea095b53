import { type ComponentProps, useState } from 'react'
import { whenSetupChanges } from '../../../protocol/follow'
import { useQuery } from '../../client/use-query'
import type { Command } from '../composer/commands'
import { StartWorkflowDialog } from './start-workflow-dialog'

type Where = Pick<ComponentProps<typeof StartWorkflowDialog>, 'conversation' | 'setup'>

/** The command `/workflow`, and the dialog that it opens. */
export function useWorkflowCommand(project: string | null, where: Where) {
  const [name, setName] = useState<string | null>(null)
  const saved = useQuery('savedWorkflows', project ? { project } : null, whenSetupChanges).data
  const command: Command = {
    name: 'workflow',
    argument: '[name]',
    description: 'Start a saved workflow',
    choices: saved?.map((file) => ({
      name: file.name,
      description: 'workflow' in file ? (file.workflow.description ?? '') : file.problem,
    })),
    optional: true,
    run(argument) {
      if (!project) throw new Error('Choose a folder for the workflow to work in first.')
      setName(argument)
    },
  }
  const dialog = project && name !== null && (
    <StartWorkflowDialog project={project} initialName={name} onClose={() => setName(null)} {...where} />
  )
  return { command, dialog }
}
