import type { ApiInput } from '../../../protocol/api'
import { whenSetupChanges } from '../../../protocol/follow'
import type { Thinking } from '../../../protocol/models'
import { MODE_TEXTS, type Mode } from '../../../protocol/permissions'
import { useIsOwner } from '../../client/engine'
import { useQuery } from '../../client/use-query'
import { ChipButton } from '../../ui/chip'
import { Menu, MenuChoices } from '../../ui/menu'
import { MODE_CHOICES } from '../../ui/mode-choices'
import { showFailure } from '../../ui/toast'
import { CheckChip } from './check-chip'
import { describeModel, ModelPicker } from './model-picker'
import type { CommandHandlers } from './suggestions'

export type SetupChange = Omit<ApiInput<'configure'>, 'run'>

interface Setup {
  agent: string
  model: string | null
  thinking: Thinking | undefined
  mode: Mode
  supervise: boolean
  check?: string
}

/** The models and agents that a project can use. */
export function useCatalogue(project: string | null) {
  const input = { project: project ?? undefined }
  const models = useQuery('models', input, whenSetupChanges).data
  const agents = useQuery('agents', input, whenSetupChanges).data?.filter(({ hidden }) => !hidden) ?? []
  return {
    models: models?.models ?? [],
    defaultModel: models?.default ?? null,
    primaries: agents.filter(({ mode }) => mode !== 'subagent'),
    subagents: agents.filter(({ mode }) => mode !== 'primary'),
  }
}

interface Props {
  catalogue: ReturnType<typeof useCatalogue>
  setup: Setup
  change: (change: SetupChange) => Promise<void>
}

export function setupHandlers({ catalogue, setup, change }: Props): CommandHandlers {
  const { primaries, models } = catalogue
  return {
    agent: {
      choices: primaries.map(({ name, description }) => ({ name, description })),
      run(agent) {
        if (primaries.some(({ name }) => name === agent)) return change({ agent })
        throw new Error(`Name an agent that can lead a conversation: ${primaries.map(({ name }) => name).join(', ')}.`)
      },
    },
    model: {
      choices: models.map((model) => ({ name: model.ref, description: describeModel(model) })),
      run(model) {
        if (!model) throw new Error('Name a model after /model.')
        return change({ model })
      },
    },
    supervise: {
      run(argument) {
        if (!/^(on|off)?$/i.test(argument)) throw new Error('Use /supervise, /supervise on or /supervise off.')
        return change({ supervise: argument ? argument.toLowerCase() === 'on' : !setup.supervise })
      },
    },
  }
}

export function SetupChips({ catalogue, setup, change }: Props) {
  const apply = (patch: SetupChange) => void change(patch).catch(showFailure)
  const mode = MODE_TEXTS[setup.mode].label
  const isOwner = useIsOwner()
  return (
    <>
      <Menu side="top" trigger={<ChipButton aria-label={`Agent: ${setup.agent}`}>{setup.agent}</ChipButton>}>
        <MenuChoices
          label="Agent"
          value={setup.agent}
          choices={catalogue.primaries.map(({ name, description }) => ({
            value: name,
            label: name,
            hint: description,
          }))}
          onChange={(agent) => apply({ agent })}
        />
      </Menu>
      <ModelPicker
        models={catalogue.models}
        model={setup.model}
        thinking={setup.thinking}
        onChange={(model) => apply({ model })}
      />
      <Menu
        side="top"
        trigger={
          <ChipButton aria-label={`Mode: ${mode}`} tone={setup.mode === 'full' ? 'warn' : 'neutral'}>
            {mode}
          </ChipButton>
        }
      >
        <MenuChoices
          label="Mode"
          value={setup.mode}
          choices={MODE_CHOICES.filter(({ value }) => isOwner || value !== 'full')}
          onChange={(value) => apply({ mode: value })}
        />
      </Menu>
      <ChipButton
        aria-pressed={setup.supervise}
        tone={setup.supervise ? 'accent' : 'neutral'}
        title="The agent designs, delegates in the background, reviews and integrates"
        className={setup.supervise ? '' : '@max-md:hidden bg-transparent! hover:bg-selected!'}
        onClick={() => apply({ supervise: !setup.supervise })}
      >
        {setup.supervise ? 'Supervising' : 'Supervise'}
      </ChipButton>
      <CheckChip command={setup.check} onSet={(check) => apply({ check })} />
    </>
  )
}
