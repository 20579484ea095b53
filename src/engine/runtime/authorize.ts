import { Refusal } from '../../protocol/errors'
import type { Access } from '../../protocol/permissions'
import type { Answer, Approval } from '../../protocol/requests'
import { judge, type Verdict } from '../policy/judge'
import { awaitAnswer } from './await-answer'
import { policyOf } from './policy'
import type { Requester } from './tool'

export type Permit = Exclude<Verdict, { action: 'deny' }> & Pick<Approval, 'stamp'>

/** What a card shows of a change to the file at this real path. */
type Preview = (path: string) => Promise<Pick<Approval, 'diff' | 'stamp'>>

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
 * The one permission check. Resolves, with the run holding its place, once the access is allowed by the rules as they are at
 * that moment or by the person; otherwise throws the refusal. An answer is stored, so asking again asks nobody.
 */
export async function authorize(requester: Requester, access: Access, preview?: Preview): Promise<Permit> {
  const { session, id, signal = session.signal } = requester
  const { core, key, slot } = session
  const { requests } = core.store
  for (;;) {
    signal.throwIfAborted()
    const policy = policyOf(core, key)
    const verdict = await judge(access, policy)
    if (verdict.action === 'deny') throw new Refusal(verdict.reason)

    // An approval is of the real path, so it lapses if a link is turned elsewhere meanwhile.
    const judged = verdict.path && 'path' in access ? { ...access, path: verdict.path } : access
    const topic = JSON.stringify(judged)
    let request = requests.find<Approval>(key, id, topic)
    const answer = request && requests.answerTo(request.id)
    if (answer && answer.kind !== 'allow') throw refusalFor(answer)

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
        request = await core.store.write(() => requests.open(session.run(), id, topic, ask))
      }
      const judgedUnder = JSON.stringify(policy)
      await awaitAnswer(requester, request, () => JSON.stringify(policyOf(core, key)) !== judgedUnder)
      continue
    }

    if (request && !answer) {
      // A new rule, mode or grant has settled it, unless the person answers first.
      const moot = request
      await core.store.write(() => requests.answerTo(moot.id) ?? requests.withdraw(moot))
      continue
    }
    if (slot.working) return { ...verdict, approved: answer ? 'all' : verdict.approved, stamp: request?.ask.stamp }
    await slot.acquire()
  }
}
