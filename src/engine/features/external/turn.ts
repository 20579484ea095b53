import { Refusal } from '../../../protocol/errors'
import type { ExternalEvent, HostMethods } from '../../../protocol/host'
import type { AssistantMessage } from '../../../protocol/messages'
import { spendOf } from '../../../protocol/models'
import type { Outcome, Run } from '../../../protocol/runs'
import { modeOf } from '../../policy/policy'
import { pauseIfOverBudget } from '../../runtime/admission'
import { charge } from '../../runtime/budget'
import { deliverQueued } from '../../runtime/delivery'
import type { Host } from '../../runtime/hosts/host'
import { COMPLETED, incomplete } from '../../runtime/outcome'
import { policyOf } from '../../runtime/policy'
import { CLOSING, type Session } from '../../runtime/session'
import { Approvals } from './approvals'
import { failureOf, launchOf } from './launch'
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
export async function externalTurn(session: Session): Promise<void> {
  const { core, key, signal } = session
  const { store, config } = core
  await pauseIfOverBudget(session)
  await session.slot.acquire()
  const { profile, project, cwd, external } = session.run()
  if (modeOf(policyOf(core, key)) === 'read-only') {
    throw new Refusal('This session is read-only, which cannot be enforced on an external agent.')
  }
  const fail = (error: unknown): never => {
    throw failureOf(config, profile.agent, error)
  }
  const launch = { ...(await launchOf(config, profile.agent, project)), cwd }
  const host = core.hosts.hostOf(key)
  const opened = await host
    .call('externalOpen', { run: key, launch, earlier: external?.session }, { signal })
    .catch(fail)

  const prompt = await store.write(() => {
    signal.throwIfAborted()
    deliverQueued(core, key)
    // The message that called for this turn was withdrawn meanwhile.
    if (session.run().pendingOutcome) return undefined
    const prompt = nextPrompt(core, session.run(), opened.fresh)
    // Until the turn is over, a crash must leave word that the agent may have acted.
    const underWay = { session: opened.session, read: external?.read ?? 0, cutOff: true }
    store.runs.update(key, ({ turns }) => ({ external: underWay, turns: turns + 1 }))
    charge(core, key, profile.model, spendOf(null, null))
    return prompt
  })
  if (!prompt) return
  const outcome = await converse(session, host, { run: key, ...prompt }).catch((error) =>
    signal.aborted ? null : fail(error),
  )
  if (signal.reason === CLOSING) return
  const dealtWith = ({ head }: Run) => ({ session: opened.session, read: head ?? 0, cutOff: false })
  await store.write(() => store.runs.update(key, (run) => ({ external: dealtWith(run), pendingOutcome: outcome })))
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
