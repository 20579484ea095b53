// Asking the person, and the permission check that does so. The verdicts come from policy/.
import { Refusal } from '../../protocol/errors'
import type { Access } from '../../protocol/permissions'
import type { Answer, Approval, Ask, Request } from '../../protocol/requests'
import type { Config } from '../config/config'
import { judge, type Policy, type Verdict } from '../policy/judge'
import type { Tx } from '../store/store'
import { setLimits } from './budget'
import { BLOCKED } from './scheduler/run-slot'
import type { Requester } from './tool'

export type Permit = Exclude<Verdict, { action: 'deny' }> & Pick<Approval, 'stamp'>

/** What a card shows of a change to the file at this real path. */
type Preview = (path: string) => Promise<Pick<Approval, 'diff' | 'stamp' | 'apply'>>

export function refusalFor(answer: Answer): Refusal {
  if (answer.kind === 'unattended') {
    return new Refusal(
      'Refused: this needs approval, and nobody is there to give it. Go on without it, and say what was left undone.',
    )
  }
  const note = answer.kind === 'deny' && answer.note ? ` Their note: ${answer.note}` : ''
  return new Refusal(`The person denied this.${note}`)
}

/**
 * The one permission check. Resolves, with the run holding its slot, once the access is allowed by the rules as they are at
 * that moment or by the person; otherwise throws the refusal. An answer is stored, so asking again asks nobody.
 */
export async function authorize(
  requester: Requester,
  access: Access,
  preview?: Preview,
  decide = judge,
): Promise<Permit> {
  const { session, id, signal = session.signal } = requester
  const { store, key, slot } = session
  const { requests } = store
  for (;;) {
    signal.throwIfAborted()
    const policy = session.policy()
    const verdict = await decide(access, withRuling(policy, access, requester))
    signal.throwIfAborted()
    if (verdict.action === 'deny') throw new Refusal(verdict.reason)

    // An approval is of the real path, so it lapses if a link is turned elsewhere meanwhile.
    const judged = verdict.path && 'path' in access ? { ...access, path: verdict.path } : access
    const topic = JSON.stringify(judged)
    let request = requests.find<Approval>(key, id, topic)
    const answer = request && requests.answerTo(request.id)
    if (answer && answer.kind !== 'allow') throw refusalFor(answer)
    if (answer?.sandboxOnly && access.kind === 'command' && verdict.action === 'ask' && !verdict.confinement)
      throw new Refusal('This was approved to run in the sandbox, but the mode has changed since. Ask again.')

    if (verdict.action === 'ask' && !answer) {
      if (!request) {
        const change = await preview?.(verdict.path ?? '')
        const ask: Approval = {
          kind: 'approval',
          access: judged,
          cwd: policy.cwd,
          why: verdict.why,
          grants: verdict.grants,
          ...change,
        }
        request = await store.write((tx) => tx.requests.open(session.run(), id, topic, ask))
      }
      const judgedUnder = JSON.stringify(policy)
      await awaitAnswer(requester, request, () => JSON.stringify(session.policy()) !== judgedUnder)
      continue
    }

    if (request && !answer) {
      // A new rule, mode or grant has settled it, unless the person answers first.
      const moot = request
      await store.write((tx) => requests.answerTo(moot.id) ?? tx.requests.withdraw(moot))
      continue
    }
    if (slot.working || requester.inBackground)
      return { ...verdict, approved: answer ? 'all' : verdict.approved, stamp: request?.ask.stamp }
    await slot.acquire()
  }
}

/** The strictest set wins, so a hook's `allow` beats no other rule, guarded place or read-only mode. */
function withRuling(policy: Policy, { tool }: Access, { ruling }: Requester): Policy {
  if (!ruling) return policy
  const set = { name: ruling.by, rules: { [tool]: ruling.action }, mayAllow: true }
  return { ...policy, sets: [...policy.sets, set], grants: ruling.action === 'ask' ? [] : policy.grants }
}

/** Waits, holding no slot, until the person answers. Resolves with nothing if `isMoot` comes true first. */
export async function awaitAnswer(
  { session, id, signal = session.signal, inBackground }: Requester,
  request: Request,
  isMoot = () => false,
): Promise<Answer | undefined> {
  const { store, signals, key, slot } = session
  const answer = () => store.requests.answerTo(request.id)
  if (!answer()) for (const feature of session.features.all) feature.onRequest?.({ session, id }, request)
  const settled = signals.until(key, () => answer() || isMoot(), signal)
  await (inBackground ? settled : slot.waitWithoutSlot(BLOCKED, settled))
  return answer()
}

const FITTING: Record<Ask['kind'], Answer['kind'][]> = {
  question: ['text', 'deny', 'unattended'],
  approval: ['allow', 'deny', 'unattended'],
  workflow: ['allow', 'deny', 'unattended'],
  budget: [],
}

/** Stores the answer to an open request, with the grants that it makes. */
export function recordAnswer(tx: Tx, config: Config, request: Request, answer: Answer): void {
  const { ask } = request
  if (!FITTING[ask.kind].includes(answer.kind)) throw new Refusal(`"${answer.kind}" does not answer this ${ask.kind}.`)
  tx.requests.answer(request, answer)
  if (answer.kind !== 'allow') return
  if (ask.kind === 'workflow') {
    const { mode, budgetUsd } = answer
    if (mode) tx.runs.update(request.conversation, { mode })
    setLimits(tx, config, tx.runs.get(request.run).tree, { usd: budgetUsd })
    tx.after((signals) => signals.wakeAll())
  }
  if (ask.kind !== 'approval' || !answer.remember) return
  for (const grant of ask.grants) tx.grants.add(tx.runs.get(request.run), answer.remember, grant)
}
