import { messageOf } from '../../protocol/errors'
import type { EngineMethods } from '../../protocol/host'
import type { RunKey } from '../../protocol/ids'
import type { Handlers } from '../../protocol/peer'
import type { Core } from '../core'
import { readable, withApprovedSearch } from '../permissions/judge'
import type { Call } from '../tools/tool'
import { authorize } from './authorize'
import { policyOf } from './policy'

/** Answers a host that comes upon something to be judged in the middle of a call. */
export function hostChecks(core: () => Core): Handlers<Pick<EngineMethods, 'readable' | 'redirect'>> {
  const callUnderWay = (run: RunKey, callId: string): Call => {
    const call = core().drivers.session(run)?.calls.get(callId)
    if (!call) throw new Error('The call has ended.')
    return call
  }
  return {
    readable({ run, callId, paths }) {
      const { searching } = callUnderWay(run, callId)
      const policy = policyOf(core(), run)
      return readable(paths, searching ? withApprovedSearch(policy, searching) : policy)
    },
    redirect: ({ run, callId, url }) =>
      authorize(callUnderWay(run, callId), { tool: 'fetch', kind: 'fetch', url }).then(() => null, messageOf),
  }
}
