import type { Check } from '../../../protocol/checks'
import { Refusal } from '../../../protocol/errors'
import type { Profile } from '../../../protocol/runs'
import { oneLine } from '../../../protocol/text'
import { judge, type Policy } from '../../policy/judge'
import { authorize } from '../../runtime/requests'
import type { Requester } from '../../runtime/tool'

interface Child {
  profile: Profile
  cwd: string
}

/** The policy that a child with this profile will have, as far as it can be told before it starts. */
function policyFor(policy: Policy, { agent, rules, readOnly, isolated = false }: Profile, cwd: string): Policy {
  return {
    ...policy,
    cwd,
    readOnly: policy.readOnly || readOnly,
    inWorktree: policy.inWorktree || isolated,
    sets: [...policy.sets, { name: `agent ${agent}`, rules, mayAllow: false }],
  }
}

/** A workflow keeps the answers about all its steps' checks under this one id, so that it asks about each only once. */
export const STEP_CHECKS = 'step-checks'

const accessOf = (command: string, cwd: string) =>
  ({ tool: 'bash', kind: 'command', command, cwd, unsandboxed: false }) as const

const cannotRun = (command: string, why: string) =>
  new Refusal(`The check \`${oneLine(command, 80)}\` cannot run. ${why}`)

/** Asks nobody. */
export async function assertNotDenied(
  { session }: Requester,
  { command }: Check,
  { profile, cwd }: Child,
): Promise<void> {
  const verdict = await judge(accessOf(command, cwd), policyFor(session.policy(), profile, cwd))
  if (verdict.action === 'deny') throw cannotRun(command, verdict.reason)
}

/**
 * Judges a check before any work is done for it, and asks the person if need be. Their answer holds for all its tries.
 * It is the check of a `child` that is about to start, or else the requester's own.
 */
export async function clearCheck(requester: Requester, check: Check, child?: Child): Promise<Check> {
  const { command } = check
  const cwd = child?.cwd ?? requester.session.run().cwd
  const decide: typeof judge = async (access, policy) => {
    const verdict = await judge(access, child ? policyFor(policy, child.profile, cwd) : policy)
    if (verdict.action !== 'ask') return verdict
    return { ...verdict, why: `This is a check. It will run on the finished work, at every try. ${verdict.why}` }
  }
  const asker = requester.session.run().kind === 'workflow' ? { ...requester, id: STEP_CHECKS } : requester
  const { action, confinement } = await authorize(asker, accessOf(command, cwd), undefined, decide).catch((error) => {
    throw error instanceof Refusal ? cannotRun(command, error.message) : error
  })
  return { ...check, cleared: action === 'allow' ? 'unasked' : confinement ? 'sandboxed' : 'anywhere' }
}
