import { useState } from 'react'
import type { PersonAttempts } from '../../../protocol/attempts'
import { whenSetupChanges } from '../../../protocol/follow'
import { THINKING_LEVELS } from '../../../protocol/models'
import { desktop, engine } from '../../client/engine'
import { useQuery } from '../../client/use-query'
import { AttemptsChip } from '../../features/attempts/attempts-chip'
import { BudgetChip } from '../../features/budget/budget'
import { Composer } from '../../features/composer/composer'
import { type SetupChange, SetupChips, setupHandlers, useCatalogue } from '../../features/composer/setup'
import { useBranchChoice } from '../../features/ship/branch-chip'
import { useWorkflowCommand } from '../../features/workflow/start-workflow-dialog'
import { type Outgoing, useDraftChoice } from '../../state/drafts'
import { navigate } from '../../state/navigation'

const DRAFT = 'new'

type Chosen = SetupChange & { budgetUsd?: number; budgetTokens?: number }

/** Starts a conversation and opens it. With no project it first asks for a folder. */
export function NewConversationComposer({ project }: { project: string | null }) {
  const catalogue = useCatalogue(project)
  const settings = useQuery('settings', { project: project ?? undefined }, whenSetupChanges).data?.settings
  const [chosen, setChosen] = useDraftChoice<Chosen>(DRAFT, 'setup', {})
  const [attempts, setAttempts] = useDraftChoice<PersonAttempts | undefined>(DRAFT, 'attempts', undefined)
  const [starting, setStarting] = useState(false)
  const branch = useBranchChoice(project, DRAFT)
  const workflow = useWorkflowCommand(project, { setup: { ...chosen, branch: branch.choice } })

  const limits = settings && {
    usd: chosen.budgetUsd ?? settings.subagents.budgetUsd,
    tokens: chosen.budgetTokens ?? settings.subagents.budgetTokens,
  }
  const reference = chosen.model ?? catalogue.defaultModel
  const thinking = THINKING_LEVELS.find((level) => reference?.endsWith(`:${level}`))
  const controls = {
    catalogue,
    setup: {
      agent: chosen.agent ?? 'build',
      model: reference && thinking ? reference.slice(0, -thinking.length - 1) : reference,
      thinking,
      mode: chosen.mode ?? settings?.mode ?? 'ask',
      supervise: chosen.supervise ?? false,
      check: chosen.check,
    },
    change: async (change: SetupChange) => setChosen((now) => ({ ...now, ...change })),
  }

  async function start(draft: Outgoing) {
    setStarting(true)
    try {
      const folder = project ?? (await desktop.pickFolder('Choose a project folder'))
      if (!folder) throw new Error('Choose a folder for the agent to work in, then send again.')
      navigate.chooseProject(folder)
      navigate.toConversation(
        await engine.call('start', { project: folder, ...draft, ...chosen, attempts, branch: branch.choice }),
      )
    } finally {
      setStarting(false)
    }
  }

  return (
    <>
      <Composer
        name="Message"
        placeholder="Message"
        hint="@ a file or agent, / for commands"
        draftKey={DRAFT}
        autoFocus
        readOnly={starting}
        place="new"
        handlers={{
          ...setupHandlers(controls),
          workflow: workflow.handler,
          usage: { run: () => navigate.toPage('usage') },
        }}
        folder={project}
        agents={catalogue.subagents}
        onSend={start}
      >
        <SetupChips {...controls} />
        <AttemptsChip value={attempts} onChange={setAttempts} />
        {branch.chip}
        {limits && (
          <BudgetChip
            limits={limits}
            unpriced={catalogue.models.some(({ ref, price }) => ref === controls.setup.model && !price)}
            onSet={(limit) => setChosen((now) => ({ ...now, ...limit }))}
          />
        )}
      </Composer>
      {workflow.dialog}
    </>
  )
}
