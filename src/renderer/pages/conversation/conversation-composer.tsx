import { CircleStop } from 'lucide-react'
import { useEffect, useEffectEvent, useState } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import type { PersonAttempts } from '../../../protocol/attempts'
import { formatTokens } from '../../../protocol/format'
import { isLive } from '../../../protocol/runs'
import { engine } from '../../client/engine'
import { AttemptsChip } from '../../features/attempts/attempts-chip'
import { Composer } from '../../features/composer/composer'
import { type SetupChange, SetupChips, setupHandlers, useCatalogue } from '../../features/composer/setup'
import type { CommandHandlers } from '../../features/composer/suggestions'
import { forkConversation } from '../../features/forks/fork-actions'
import { useWorkflowCommand } from '../../features/workflow/start-workflow-dialog'
import { callAndShow } from '../../state/drafts'
import { navigate } from '../../state/navigation'
import { useTree } from '../../state/tree'
import { IconButton } from '../../ui/button'
import { showFailure } from '../../ui/toast'
import { SubagentsDialog } from './subagents-dialog'

/** Places where Escape has a meaning of its own. */
const OWN_ESCAPE =
  '[role=dialog], [role=menu], [aria-haspopup][aria-expanded=true], [data-child-panel], [data-review], input'

/** Lets Escape end a conversation's turn. Returns the same action, or null while there is no turn to end. */
function useInterrupt(run: RunView): (() => void) | null {
  const interrupt =
    isLive(run) && !run.stopped && run.pause !== 'restart'
      ? () => void engine.call('interrupt', { run: run.key }).catch(showFailure)
      : null

  const onKeyDown = useEffectEvent(({ key, defaultPrevented, isComposing, target }: KeyboardEvent) => {
    if (key !== 'Escape' || defaultPrevented || isComposing) return
    if (!(target instanceof Element && target.closest(OWN_ESCAPE))) interrupt?.()
  })
  useEffect(() => {
    addEventListener('keydown', onKeyDown)
    return () => removeEventListener('keydown', onKeyDown)
  }, [])
  return interrupt
}

export function ConversationComposer({ run }: { run: RunView }) {
  const { key, profile } = run
  const catalogue = useCatalogue(run.project)
  const mode = useTree((tree) => tree.mode)
  const interrupt = useInterrupt(run)
  const workflow = useWorkflowCommand(run.project, { conversation: key })
  const [attempts, setAttempts] = useState<PersonAttempts>()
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
    compact: { run: () => callAndShow('compact', { run: key }) },
    usage: { run: showUsage },
  }

  return (
    <>
      <Composer
        name="Message"
        placeholder={
          interrupt
            ? 'Message it while it works, or Esc to interrupt'
            : 'Message, or @ for a file or agent, / for commands'
        }
        draftKey={key}
        autoFocus
        place="conversation"
        handlers={handlers}
        folder={run.cwd}
        agents={catalogue.subagents}
        onSend={(draft) => callAndShow('send', { run: key, ...draft, attempts }).then(() => setAttempts(undefined))}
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
