import { messageOf } from '../../../protocol/errors'
import type { WorkspaceCallbacks } from '../../../workspace/interface'
import { judge } from '../../policy/judge'
import { asShown, openAddresses } from '../../policy/network'
import { authorize, refusalFor } from '../../runtime/requests'
import { policyOf } from '../../runtime/run-policy'
import type { Parts } from '../../runtime/runtime'

type Connection = WorkspaceCallbacks['network']

/**
 * Judges a connection that a sandboxed command is making, and asks the person if need be. An answer holds for that command.
 * `ended` aborts when the command does.
 */
export async function judgeConnection(
  parts: Parts<'store' | 'config' | 'hosts' | 'drivers' | 'ephemeral'>,
  { run, callId, command, background, byHook, ...target }: Connection['params'],
  ended: AbortSignal,
): Promise<Connection['result']> {
  const access = { tool: 'network', kind: 'network', ...target } as const
  const open = () => ({ addresses: openAddresses(access, policyOf(parts, run)) })
  const session = parts.drivers.session(run)
  if (!session || byHook) {
    // A job can outlast its conversation's work, and only a run at work can ask.
    const verdict = await judge(access, policyOf(parts, run))
    if (verdict.action === 'allow') return open()
    if (verdict.action === 'deny') return { refusal: verdict.reason }
    return {
      refusal: byHook
        ? 'A hook reaches only the hosts that a "network" rule or a grant allows.'
        : refusalFor({ kind: 'unattended' }).message,
    }
  }
  const id = `network-${command}`
  const signal = AbortSignal.any([ended, session.signal, session.over.signal])
  const requester = { session, id, signal, inBackground: background || !session.calls.has(callId) }
  try {
    const { approved } = await authorize(requester, asShown(access), undefined, (_, policy) => judge(access, policy))
    return approved === 'all' ? { addresses: access.addresses } : open()
  } catch (error) {
    if (signal.aborted)
      await session.writeInBackground((tx) => {
        for (const request of tx.requests.unanswered()) if (request.callId === id) tx.requests.withdraw(request)
      })
    return { refusal: messageOf(error) }
  }
}
