import { messageOf } from '../protocol/errors'
import type { EngineMethods } from '../protocol/host'
import type { RunKey } from '../protocol/ids'
import type { Core } from './core'
import { readable, withApprovedSearch } from './permissions/judge'
import { authorize } from './requests/authorize'
import { policyOf } from './requests/policy'
import type { Call } from './tools/tool'

export type HostLink = ReturnType<typeof linkHosts>

/** What the hosts need of the engine, above all when they come upon something to be judged in the middle of a call. */
export function linkHosts(core: Core) {
  const callUnderWay = (run: RunKey, callId: string): Call => {
    const call = core.drivers.session(run)?.calls.get(callId)
    if (!call) throw new Error('The call has ended.')
    return call
  }
  return {
    log: core.log,
    dedicated: () => core.setup.settings().subagents.processes === 'dedicated',
    readable({ run, callId, paths }: EngineMethods['readable']['params']): boolean[] {
      const { searching } = callUnderWay(run, callId)
      const policy = policyOf(core, run)
      return readable(paths, searching ? withApprovedSearch(policy, searching) : policy)
    },
    redirect: ({ run, callId, url }: EngineMethods['redirect']['params']): Promise<string | null> =>
      authorize(callUnderWay(run, callId), { tool: 'fetch', kind: 'fetch', url }).then(() => null, messageOf),
  }
}
