import type { Check } from '../../../protocol/checks'
import { Refusal } from '../../../protocol/errors'
import type { Profile } from '../../../protocol/runs'
import { oneLine } from '../../../protocol/text'
import { judge, type Policy } from '../../policy/judge'
import { authorize } from '../../runtime/requests'
import type { Requester } from '../../runtime/tool'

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

/**
 * Judges a check before any work is done for it, and asks the person if need be. Their answer holds for all its tries.
 * It is the check of a `child` that is about to start, or else the requester's own.
 */
export async function clearCheck(
  requester: Requester,
  check: Check,
  child?: { profile: Profile; cwd: string },
): Promise<Check> {
  const { command } = check
  const cwd = child?.cwd ?? requester.session.run().cwd
  const decide: typeof judge = async (access, policy) => {
    const verdict = await judge(access, child ? policyFor(policy, child.profile, cwd) : policy)
    if (verdict.action !== 'ask') return verdict
    return { ...verdict, why: `This is a check. It will run on the finished work, at every try. ${verdict.why}` }
  }
  const access = { tool: 'bash', kind: 'command', command, cwd, unsandboxed: false } as const
  const { action, confinement } = await authorize(requester, access, undefined, decide).catch((error) => {
    throw error instanceof Refusal
      ? new Refusal(`The check \`${oneLine(command, 80)}\` cannot run. ${error.message}`)
      : error
  })
  return { ...check, cleared: action === 'allow' ? 'unasked' : confinement ? 'sandboxed' : 'anywhere' }
}
