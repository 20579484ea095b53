import { messageOf } from '../../protocol/errors'
import { type RunKey, treeOf } from '../../protocol/ids'
import type { WorkspaceCallbacks } from '../../workspace/interface'
import { reportJobEnd } from '../features/tools/job-ends'
import { judgeConnection } from '../features/tools/network'
import { readable, withApprovedSearch } from '../policy/judge'
import type { RunningJob } from '../runtime/hosts/host'
import type { Ownership } from '../runtime/ownership/ownership'
import { authorize } from '../runtime/requests'
import type { Parts } from '../runtime/runtime'
import type { Call } from '../runtime/tool'

export type HostLink = ReturnType<typeof linkHosts>

/** What the hosts need of the engine, above all when they come upon something to be judged in the middle of a call. */
export function linkHosts(
  parts: Parts<'store' | 'config' | 'hosts' | 'ephemeral' | 'drivers' | 'log' | 'signals'> & { ownership: Ownership },
) {
  const callUnderWay = (run: RunKey, callId: string): Call => {
    const call = parts.drivers.session(run)?.calls.get(callId)
    if (!call) throw new Error('The call has ended.')
    return call
  }
  return {
    log: parts.log,
    onJobs: (run: RunKey) => parts.signals.treeChanged(treeOf(run)),
    jobEnded: (end: WorkspaceCallbacks['jobEnded']['params']) => reportJobEnd(parts, end).then(() => null),
    onJobLost(job: RunningJob, reason: string) {
      parts.signals.treeChanged(treeOf(job.run))
      void reportJobEnd(parts, { ...job, text: `${reason}, and the job with it.`, byPerson: false })
    },
    dedicated: () => parts.config.settings().subagents.processes === 'dedicated',
    readable({ run, callId, paths, resolved }: WorkspaceCallbacks['readable']['params']): Promise<boolean[]> {
      const { searching, session } = callUnderWay(run, callId)
      const policy = session.policy()
      return readable(paths, searching ? withApprovedSearch(policy, searching) : policy, resolved)
    },
    redirect: ({ run, callId, ...target }: WorkspaceCallbacks['redirect']['params']): Promise<string | null> =>
      authorize(callUnderWay(run, callId), { tool: 'fetch', kind: 'fetch', ...target }).then(() => null, messageOf),
    network: (params: WorkspaceCallbacks['network']['params'], ended: AbortSignal) =>
      judgeConnection(parts, params, ended),
  }
}
