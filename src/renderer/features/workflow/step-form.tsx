import { X } from 'lucide-react'
import { isolationSchema } from '../../../protocol/jobs'
import { showInvisible } from '../../../protocol/text'
import type { Step } from '../../../protocol/workflows'
import { Button, IconButton } from '../../ui/button'
import { ChipButton } from '../../ui/chip'
import { Select } from '../../ui/inputs'
import { Labelled } from '../../ui/rows'
import { Facts } from '../../ui/section'
import { useCatalogue } from '../composer/setup'

interface TextFieldProps {
  label: string
  value: string
  /** It holds a command. */
  code?: boolean
  onChange: (text: string) => void
}

/** A labelled text area that grows with its text. */
export function TextField({ label, value, code, onChange }: TextFieldProps) {
  return (
    <Labelled label={label}>
      <textarea
        value={value}
        onChange={({ target }) => onChange(target.value)}
        spellCheck={!code}
        className={`field field-sizing-content h-auto! max-h-60 resize-none py-1.5 ${code ? 'font-mono text-sm' : 'min-h-12'}`}
      />
    </Labelled>
  )
}

interface ChoiceProps {
  label: string
  /** What leaving it out means. */
  unset: string
  names: string[]
  value: string | undefined
  onChange: (value: string | undefined) => void
}

/** It also offers a value that is not among `names`, such as a fragment of a model's name. */
function Choice({ label, unset, names, value = '', onChange }: ChoiceProps) {
  return (
    <Labelled label={label}>
      <Select value={value} onChange={({ target }) => onChange(target.value || undefined)}>
        {[...new Set(['', ...names, value])].map((name) => (
          <option key={name} value={name}>
            {name || unset}
          </option>
        ))}
      </Select>
    </Labelled>
  )
}

interface Props {
  project: string | null
  step: Step
  /** The ids of all the workflow's steps. */
  ids: string[]
  onChange: (step: Step) => void
  /** Absent for the only step. */
  onDrop?: () => void
  onClose: () => void
}

export function StepForm({ project, step, ids, onChange, onDrop, onClose }: Props) {
  const { subagents, models } = useCatalogue(project)
  const { id, task, run, check, agent, model, isolation, needs = [], ...others } = step
  const change = (patch: Partial<Step>) => onChange({ ...step, ...patch })
  const facts = Object.entries(others).map(([name, value]) => [
    name,
    showInvisible(typeof value === 'string' ? value : JSON.stringify(value)),
  ])
  const addable = ids.filter((other) => other !== id && !needs.includes(other))

  return (
    <fieldset aria-label={`Step ${id}`} className="flex min-w-0 flex-col gap-2 border-t px-3 pt-1.5 pb-3">
      <div className="flex items-center gap-1.5">
        <span className="mr-auto truncate font-semibold">{id}</span>
        {onDrop && <Button onClick={onDrop}>Drop this step</Button>}
        <IconButton icon={X} label="Close the step" onClick={onClose} />
      </div>
      {run === undefined ? (
        <>
          <TextField label="Task" value={task} onChange={(task) => change({ task })} />
          <TextField
            label="Check"
            code
            value={check ?? ''}
            onChange={(text) => change({ check: text.trim() ? text : undefined })}
          />
        </>
      ) : (
        <TextField label="Command" code value={run} onChange={(run) => change({ run })} />
      )}
      <div className="grid grid-cols-[repeat(auto-fit,minmax(130px,1fr))] gap-2">
        {run === undefined && (
          <>
            <Choice
              label="Agent"
              unset="A copy of the caller"
              names={subagents.map(({ name }) => name)}
              value={agent}
              onChange={(agent) => change({ agent })}
            />
            <Choice
              label="Model"
              unset="The agent’s own"
              names={models.map(({ ref }) => ref)}
              value={model}
              onChange={(model) => change({ model })}
            />
          </>
        )}{' '}
        <Choice
          label="Isolation"
          unset={run === undefined ? 'The agent’s own' : 'None'}
          names={isolationSchema.options}
          value={isolation}
          onChange={(value) => change({ isolation: isolationSchema.optional().parse(value) })}
        />
      </div>
      <div className="flex flex-wrap items-center gap-1.5 text-muted text-sm">
        {needs.length > 0 ? 'Needs' : 'Needs no other step'}
        {needs.map((need) => (
          <ChipButton
            key={need}
            aria-label={`Remove the need for ${need}`}
            onClick={() => change({ needs: needs.filter((other) => other !== need) })}
          >
            {need}
            <X size={11} aria-hidden />
          </ChipButton>
        ))}
        {addable.length > 0 && (
          <Select
            aria-label="Add a need"
            className="w-32"
            value=""
            onChange={({ target }) => change({ needs: [...needs, target.value] })}
          >
            <option value="">Add a need…</option>
            {addable.map((other) => (
              <option key={other} value={other}>
                {other}
              </option>
            ))}
          </Select>
        )}
      </div>
      {facts.length > 0 && <Facts facts={Object.fromEntries(facts)} />}
    </fieldset>
  )
}
