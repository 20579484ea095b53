import { messageOf } from '../../protocol/errors'
import type { EngineMethods } from '../../protocol/host'
import type { RunKey } from '../../protocol/ids'
import type { Core } from '../core'
import { readable, withApprovedSearch } from '../permissions/judge'
import type { Call } from '../tools/tool'
import { authorize } from './authorize'
import { policyOf } from './policy'

// Answers for a host that comes upon something to be judged in the middle of a call.

function callUnderWay({ drivers }: Core, run: RunKey, callId: string): Call {
  const call = drivers.session(run)?.calls.get(callId)
  if (!call) throw new Error('The call has ended.')
  return call
}

export function checkReadable(core: Core, { run, callId, paths }: EngineMethods['readable']['params']): boolean[] {
  const { searching } = callUnderWay(core, run, callId)
  const policy = policyOf(core, run)
  return readable(paths, searching ? withApprovedSearch(policy, searching) : policy)
}

export function checkRedirect(
  core: Core,
  { run, callId, url }: EngineMethods['redirect']['params'],
): Promise<string | null> {
  return authorize(callUnderWay(core, run, callId), { tool: 'fetch', kind: 'fetch', url }).then(() => null, messageOf)
}
