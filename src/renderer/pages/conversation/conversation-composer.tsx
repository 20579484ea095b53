import { CircleStop } from 'lucide-react'
import { useState } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import type { PersonAttempts } from '../../../protocol/attempts'
import { formatTokens } from '../../../protocol/format'
import { isLive } from '../../../protocol/runs'
import { engine } from '../../client/engine'
import { AttemptsChip } from '../../features/attempts/attempts-chip'
import { Composer } from '../../features/composer/composer'
import { type SetupChange, SetupChips, setupHandlers, useCatalogue } from '../../features/composer/setup'
import type { CommandHandlers } from '../../features/composer/suggestions'
import { useSend } from '../../features/composer/use-send'
import { forkConversation } from '../../features/forks/fork-actions'
import { useWorkflowCommand } from '../../features/workflow/start-workflow-dialog'
import { callAndShow, useDraftChoice } from '../../state/drafts'
import { navigate } from '../../state/navigation'
import { useTree } from '../../state/tree'
import { IconButton } from '../../ui/button'
import { useEscapeOtherwise } from '../../ui/escape'
import { showFailure } from '../../ui/toast'
import { SubagentsDialog } from './subagents-dialog'

/** Whoever presses Escape here means the field or the card, not the agent. */
const OWN_ESCAPE = 'input, select, textarea:not([data-draft]), [data-request]'

/** Lets Escape end a conversation's turn. Returns the same action, or null while there is no turn to end. */
function useInterrupt(run: RunView): (() => void) | null {
  const interrupt =
    isLive(run) && !run.stopped && run.pause !== 'restart'
      ? () => void engine.call('interrupt', { run: run.key }).catch(showFailure)
      : null

  useEscapeOtherwise(interrupt && ((target) => target.closest(OWN_ESCAPE) || interrupt()))
  return interrupt
}

export function ConversationComposer({ run }: { run: RunView }) {
  const { key, profile } = run
  const catalogue = useCatalogue(run.project)
  const mode = useTree((tree) => tree.mode)
  const interrupt = useInterrupt(run)
  const { send, answering } = useSend(run.key)
  const workflow = useWorkflowCommand(run.project, { conversation: key })
  const [attempts, setAttempts] = useDraftChoice<PersonAttempts | undefined>(key, 'attempts', undefined)
  const [listing, setListing] = useState(false)

  const controls = {
    catalogue,
    setup: { ...profile, mode, supervise: profile.supervise ?? false },
    change: (change: SetupChange) => engine.call('configure', { run: key, ...change }),
  }
  const showUsage = () => navigate.toUsage('conversation')
  const handlers: CommandHandlers = {
    ...setupHandlers(controls),
    workflow: workflow.handler,
    subagents: { run: (argument) => (argument === 'usage' ? showUsage() : setListing(true)) },
    fork: { run: (note) => forkConversation({ run: key, note: note || undefined }) },
    compact: { run: (note) => callAndShow('compact', { run: key, note: note || undefined }) },
    usage: { run: showUsage },
  }

  return (
    <>
      <Composer
        name="Message"
        placeholder={answering ? 'Answer the question' : interrupt ? 'Message it while it works' : 'Message'}
        hint={answering ? undefined : interrupt ? 'or Esc to interrupt' : '@ a file or agent, / for commands'}
        draftKey={key}
        autoFocus
        place="conversation"
        handlers={handlers}
        folder={run.cwd}
        agents={catalogue.subagents}
        onSend={(draft) => send({ ...draft, attempts }).then(() => setAttempts(undefined))}
        aside={
          <>
            <ContextMeter run={run} />
            {interrupt && (
              <IconButton
                icon={CircleStop}
                label="Interrupt this turn"
                title="Interrupt this turn (Esc). Subagents carry on."
                onClick={interrupt}
              />
            )}
          </>
        }
      >
        <SetupChips {...controls} />
        <AttemptsChip value={attempts} onChange={setAttempts} />
      </Composer>
      {workflow.dialog}
      {listing && <SubagentsDialog conversation={key} onClose={() => setListing(false)} />}
    </>
  )
}

function ContextMeter({ run: { contextTokens, contextWindow } }: { run: RunView }) {
  if (!contextTokens || !contextWindow) return null
  const percent = Math.ceil((100 * contextTokens) / contextWindow)
  return (
    <span
      title={`${formatTokens(contextTokens)} of ${formatTokens(contextWindow)} tokens of context. /compact frees some.`}
      className={`shrink-0 text-sm tabular-nums leading-6 ${percent < 80 ? 'text-muted' : 'text-warn'}`}
    >
      {percent}%<span className="@max-md:hidden"> of context</span>
    </span>
  )
}
