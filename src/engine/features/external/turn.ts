import { randomUUID } from 'node:crypto'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { ExternalEvent, HostMethods } from '../../../protocol/host'
import { runKey } from '../../../protocol/ids'
import type { AssistantMessage } from '../../../protocol/messages'
import { spendOf } from '../../../protocol/models'
import type { Outcome, Run } from '../../../protocol/runs'
import { launchOf } from '../../config/agents/external'
import type { Config } from '../../config/config'
import { modeOf } from '../../policy/policy'
import { charge } from '../../runtime/budget'
import { deliverQueued } from '../../runtime/delivery'
import type { Feature } from '../../runtime/features'
import { type Host, HostLost } from '../../runtime/hosts/host'
import type { HostPool } from '../../runtime/hosts/pool'
import { pauseIfOverBudget } from '../../runtime/model-request'
import { CLOSING, type Session } from '../../runtime/session'
import { COMPLETED, endAgentRun, incomplete } from '../../runtime/turn'
import { inWorktree } from '../worktrees/environment'
import { Approvals } from './approvals'
import { nextPrompt } from './prompt'
import { Recorder } from './recorder'

/** By the protocol's stop reason. */
const ENDINGS: Record<string, { stop: AssistantMessage['stop']; pendingOutcome: Outcome }> = {
  end_turn: { stop: 'end', pendingOutcome: COMPLETED },
  max_tokens: { stop: 'length', pendingOutcome: incomplete("The reply was cut off at the agent's output limit.") },
  max_turn_requests: { stop: 'end', pendingOutcome: incomplete('The agent reached a limit of its own.') },
  refusal: { stop: 'refusal', pendingOutcome: incomplete('The agent gave a refusal.') },
}

/** One prompt to a run's external agent, with all that must come before it, and all that the agent did stored. */
async function externalTurn(session: Session): Promise<void> {
  const { runtime, store, config, key, signal } = session

  await pauseIfOverBudget(session)
  await session.slot.acquire()
  const { profile, project, cwd, external } = store.runs.ofKind('external', key)
  if (modeOf(session.policy()) === 'read-only') {
    throw new Refusal('This session is read-only, which cannot be enforced on an external agent.')
  }
  const fail = (error: unknown): never => {
    throw failureOf(config, profile.agent, error)
  }
  const program = await launchOf(config, profile.agent, project)
  const launch = { ...program, env: inWorktree(runtime, session.run(), program.env), cwd }
  const host = runtime.hosts.hostOf(key)
  const opened = await host
    .call('externalOpen', { run: key, launch, earlier: external?.session }, { signal })
    .catch(fail)

  const prompt = await store.write((tx) => {
    signal.throwIfAborted()
    deliverQueued(tx, key)
    // The message that called for this turn was withdrawn meanwhile.
    if (session.run().pendingOutcome) return undefined
    const prompt = nextPrompt(tx, tx.runs.ofKind('external', key), opened.fresh)
    // Until the turn is over, a crash must leave word that the agent may have acted.
    const underWay = { session: opened.session, read: external?.read ?? 0, cutOff: true }
    tx.runs.update(key, ({ turns }) => ({ external: underWay, turns: turns + 1 }))
    charge(tx, key, profile.model, spendOf(null, null))
    return prompt
  })
  if (!prompt) return
  const outcome = await converse(session, host, { run: key, ...prompt }).catch((error) =>
    signal.aborted ? null : fail(error),
  )
  if (signal.reason === CLOSING) return
  const dealtWith = ({ head }: Run) => ({ session: opened.session, read: head ?? 0, cutOff: false })
  await store.write((tx) => tx.runs.update(key, (run) => ({ external: dealtWith(run), pendingOutcome: outcome })))
}

async function converse(
  session: Session,
  host: Host,
  prompt: HostMethods['externalPrompt']['params'],
): Promise<Outcome> {
  const recorder = new Recorder(session)
  const approvals = new Approvals(session)
  const progress = (event: ExternalEvent) => {
    if (event.type === 'delta') recorder.stream(event)
    else if (event.type === 'withdrawn') approvals.withdraw(event.ask)
    else if (event.type === 'asks') {
      const { ask, action } = event
      approvals.ask(ask, action, (refusal) => {
        if (refusal) recorder.end(action, refusal)
        // If the agent is gone, the prompt fails and says why.
        host.call('externalAnswer', { run: session.key, ask, allowed: !refusal }).catch(() => {})
      })
    } else if (event.type === 'began') recorder.begin(event.action)
    else recorder.end(event.action, event.type === 'failed' ? event.action.output || 'It failed.' : undefined)
  }
  try {
    const reason = await host.call('externalPrompt', prompt, { signal: session.signal, progress })
    const { stop, pendingOutcome } = ENDINGS[reason] ?? {
      stop: 'interrupted',
      pendingOutcome: incomplete(`The agent stopped: ${reason}.`),
    }
    return recorder.finish(stop) || pendingOutcome !== COMPLETED
      ? pendingOutcome
      : incomplete('The agent gave no answer.')
  } catch (error) {
    recorder.finish('interrupted')
    throw error
  } finally {
    await approvals.close()
  }
}

/** Words what a host's call to an agent rejected with. */
function failureOf(config: Config, name: string, error: unknown): Refusal {
  const what = error instanceof HostLost ? `was lost. ${error.message}` : messageOf(error)
  return new Refusal(config.redact(`The external agent ${name} ${what}`))
}

export const externalAgentRuns: Feature = {
  kinds: { external: { needsSlot: true, turn: externalTurn, onEnd: endAgentRun } },
}

/** Starts the agent, to see that it can be, and ends it again. */
export async function testExternalAgent(config: Config, hosts: HostPool, name: string, project?: string) {
  config.assertUsable(project)
  const launch = { ...(await launchOf(config, name, project)), cwd: project ?? config.userHome }
  // A host keeps an agent for a run, so the test stands in for one.
  const run = runKey(randomUUID(), 's0')
  try {
    const { title, version } = await hosts.hostOf(run).call('externalOpen', { run, launch })
    return { title, version }
  } catch (error) {
    throw failureOf(config, name, error)
  } finally {
    hosts.release(run)
  }
}
