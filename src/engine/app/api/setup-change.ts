import { Refusal } from '../../../protocol/errors'
import type { Mode } from '../../../protocol/permissions'
import type { Run } from '../../../protocol/runs'
import { type ConversationOptions, conversationProfile } from '../../runtime/profile'
import type { Parts } from '../../runtime/runtime'
import type { Tx } from '../../store/store'

/**
 * Checks a change of a conversation's mode, model or agent. `apply` stores it, inside the write of the action that it goes
 * with, so that an action which is refused changes nothing. `patch` is what would change.
 */
export async function prepareSetupChange(
  parts: Parts<'config' | 'features'>,
  run: Run,
  { mode, ...options }: ConversationOptions & { mode?: Mode },
) {
  const changesProfile = Object.values(options).some((value) => value !== undefined)
  if (run.parent && (mode || changesProfile))
    throw new Refusal(`${run.id} is a subagent. This works only on a conversation.`)
  const requested = changesProfile ? await conversationProfile(parts, run.project, options, run.profile) : run.profile
  const profile = JSON.stringify(requested) === JSON.stringify(run.profile) ? undefined : requested
  const patch = { ...(mode && { mode }), ...(profile && { profile, profileChanged: true }) }
  function apply(tx: Tx): void {
    if (!mode && !profile) return
    tx.runs.update(run.key, patch)
    tx.after((signals) => signals.wakeAll())
  }
  return { patch, apply }
}
