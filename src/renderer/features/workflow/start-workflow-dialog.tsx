import { Workflow as WorkflowIcon } from 'lucide-react'
import { type ComponentProps, Suspense, useState } from 'react'
import type { BranchChoice } from '../../../protocol/branches'
import { whenSetupChanges } from '../../../protocol/follow'
import type { RunKey } from '../../../protocol/ids'
import { needsInput, type Step, type Workflow } from '../../../protocol/workflows'
import { engine } from '../../client/engine'
import { useQuery } from '../../client/use-query'
import { navigate } from '../../state/navigation'
import { Button } from '../../ui/button'
import { Dialog, DialogActions } from '../../ui/dialog'
import { useAction } from '../../ui/forms'
import { Select } from '../../ui/inputs'
import { EmptyState, ErrorText } from '../../ui/page'
import { Labelled } from '../../ui/rows'
import type { SetupChange } from '../composer/setup'
import type { CommandHandler } from '../composer/suggestions'
import { TextField } from './step-form'
import { findFault, StepsEditor } from './steps-editor'
import { type Terms, TermsFields, termsFault } from './terms'

interface Props {
  project: string
  /** It starts here if this is idle, and otherwise in a new conversation. */
  conversation?: RunKey
  /** For a new conversation. */
  setup?: SetupChange & Terms & { branch?: BranchChoice }
  initialName?: string
  onClose: () => void
}

function Launch({ workflow, project, conversation, setup, onClose }: Props & { workflow: Workflow }) {
  const settings = useQuery('settings', { project }, whenSetupChanges).data?.settings
  const tree = useQuery('tree', conversation ? { run: conversation } : null, whenSetupChanges).data
  const [input, setInput] = useState('')
  const [edited, setEdited] = useState<Step[]>()
  const [terms, setTerms] = useState<Terms>({})
  const steps = edited ?? workflow.steps
  const idle = tree?.runs.find((run) => run.key === conversation && run.endedAt !== null)

  const start = useAction(async () => {
    const { mode, budgetUsd = setup?.budgetUsd } = terms
    const launch = { workflow: { ...workflow, steps }, input: input.trim() || undefined, budgetUsd }
    if (idle) {
      await engine.call('addWorkflow', { run: idle.key, mode, ...launch })
      navigate.toConversation(idle.key)
    } else {
      const started = await engine.call('startWorkflow', { project, ...setup, ...terms, ...launch })
      navigate.toConversation(started.conversation)
    }
    onClose()
  })

  const inForce = {
    mode: idle ? tree?.mode : (setup?.mode ?? settings?.mode),
    budgetUsd: idle ? tree?.budget.limitUsd : (setup?.budgetUsd ?? settings?.subagents.budgetUsd),
  }
  return (
    <Suspense>
      {workflow.description && <p className="wrap-anywhere -mt-1 text-muted">{workflow.description}</p>}
      <TextField
        label={workflow.input ? `Input: ${workflow.input}` : needsInput(steps) ? 'Input' : 'Input (optional)'}
        value={input}
        onChange={setInput}
      />
      <StepsEditor project={project} proposed={workflow.steps} edited={edited} onChange={setEdited} />
      <TermsFields inForce={inForce} chosen={terms} onChange={setTerms} />
      <ErrorText>{termsFault(terms) ?? start.error}</ErrorText>
      <DialogActions>
        <Button onClick={onClose}>Cancel</Button>
        <Button variant="primary" disabled={Boolean(findFault(steps) ?? termsFault(terms))} onClick={start.run}>
          {tree && !idle ? 'Start in a new conversation' : 'Start'}
        </Button>
      </DialogActions>
    </Suspense>
  )
}

function StartWorkflowDialog(props: Props) {
  const { project, initialName = '', onClose } = props
  const { data: saved, error } = useQuery('savedWorkflows', { project }, whenSetupChanges)
  const [name, setName] = useState(initialName)
  const chosen = name
    ? saved?.find((file) => file.name.toLowerCase() === name.toLowerCase())
    : (saved?.find((file) => 'workflow' in file) ?? saved?.[0])

  return (
    <Dialog title="Start a workflow" className="max-h-[90vh]! w-[760px]" onClose={onClose}>
      <ErrorText>{error}</ErrorText>
      {saved?.length === 0 && (
        <EmptyState icon={WorkflowIcon} title="No workflow is saved yet">
          Ask the agent to plan one, then save it from its graph. Or put a YAML or JSON file in .offshoot/workflows in a
          trusted project.
        </EmptyState>
      )}
      {saved && saved.length > 0 && (
        <>
          <Labelled label="Workflow">
            <Select value={chosen?.name ?? ''} onChange={({ target }) => setName(target.value)}>
              {!chosen && <option value="">Choose one…</option>}
              {saved.map((file) => (
                <option key={file.file} value={file.name}>
                  {'problem' in file ? `${file.name} (has a problem)` : file.name}
                </option>
              ))}
            </Select>
          </Labelled>
          {!chosen && <ErrorText>{`There is no saved workflow "${name}".`}</ErrorText>}
          {chosen && 'problem' in chosen && <ErrorText>{chosen.problem}</ErrorText>}
          {chosen && 'workflow' in chosen && <Launch key={chosen.file} workflow={chosen.workflow} {...props} />}
        </>
      )}
    </Dialog>
  )
}

type Where = Pick<ComponentProps<typeof StartWorkflowDialog>, 'conversation' | 'setup'>

/** The command `/workflow`, and the dialog that it opens. */
export function useWorkflowCommand(project: string | null, where: Where) {
  const [name, setName] = useState<string | null>(null)
  const saved = useQuery('savedWorkflows', project ? { project } : null, whenSetupChanges).data
  const handler: CommandHandler = {
    choices: saved?.map((file) => ({
      name: file.name,
      description: 'workflow' in file ? (file.workflow.description ?? '') : file.problem,
    })),
    run(argument) {
      if (!project) throw new Error('Choose a folder for the workflow to work in first.')
      // Several words that name nothing are probably a message, which the dialog would discard.
      if (/\s/.test(argument) && !saved?.some((file) => file.name.toLowerCase() === argument.toLowerCase()))
        throw new Error(`There is no saved workflow "${argument}".`)
      setName(argument)
    },
  }
  const dialog = project && name !== null && (
    <StartWorkflowDialog project={project} initialName={name} onClose={() => setName(null)} {...where} />
  )
  return { handler, dialog }
}
