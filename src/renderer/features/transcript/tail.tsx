import { useStore } from 'zustand'
import type { RunView } from '../../../protocol/api/run-view'
import type { Transcript } from '../../../protocol/api/views'
import { splitFiles } from '../../../protocol/attached-files'
import { explainWait } from '../../../protocol/format'
import { isLive } from '../../../protocol/runs'
import { engine } from '../../client/engine'
import { returnToBox } from '../../state/drafts'
import type { History } from '../../state/history'
import { resume } from '../../state/interrupted'
import { navigate } from '../../state/navigation'
import { useTree } from '../../state/tree'
import { Button } from '../../ui/button'
import { useAction } from '../../ui/forms'
import { PlainText } from '../../ui/markdown/clipped'
import { ErrorText } from '../../ui/page'
import { StatusIcon } from '../../ui/status-icon'
import { showFailure } from '../../ui/toast'
import { useNow } from '../runs/elapsed'
import { reasonText, SOURCES, statusText } from '../runs/status'
import { ApprovePlan } from './approve-plan'
import { ReplyText, Thinking } from './row-view'
import { BUBBLE } from './user-row'

/** All that follows the stored history: the reply as it streams, how the run stands, and messages it has not read. */
export function Tail({ run, history }: { run: RunView; history: History }) {
  const { streaming, undelivered, error, loaded } = useStore(history.store)
  if (!loaded) return <ErrorText>{error}</ErrorText>
  return (
    <>
      {streaming?.thinking && <Thinking id={`${run.key}:thinking`} title="Thinking" text={streaming.thinking} />}
      {streaming?.text && <ReplyText text={streaming.text} streaming />}
      <Standing run={run} streaming={Boolean(streaming?.text || streaming?.thinking)} />
      <UsageLimit run={run} />
      <ApprovePlan run={run} />
      {undelivered.map((message) => (
        <UnreadMessage key={message.id} run={run} message={message} />
      ))}
      <ErrorText>{error}</ErrorText>
    </>
  )
}

const LINES: Partial<Record<RunView['status'], string>> = {
  running: 'Working…',
  blocked: 'Waiting for you, in the main conversation',
}

function Standing({ run, streaming }: { run: RunView; streaming: boolean }) {
  const now = useNow(run.retryAt !== undefined)
  if (run.pause === 'usage-limit') return null
  if (run.status === 'failed' || run.status === 'incomplete') return <Unfinished run={run} />
  // A card or a banner already says what these wait for.
  const toldElsewhere =
    run.kind === 'conversation' && (run.status === 'blocked' || run.pause === 'restart' || run.pause === 'budget')
  if (run.status === 'completed' || toldElsewhere) return null
  const wait = !streaming && explainWait(run, now)
  return (
    <p className="flex min-h-6 items-center gap-2 text-muted text-sm">
      <StatusIcon status={run.status} decorative />
      {wait || (LINES[run.status] ?? reasonText(run) ?? statusText(run))}
    </p>
  )
}

/** The limit holds the whole tree, so a conversation shows it also when only its subagents have met it. */
function UsageLimit({ run }: { run: RunView }) {
  const held = useTree(({ runs }) =>
    (run.parent ? [run] : [...runs.values()]).find(({ pause }) => pause === 'usage-limit'),
  )
  const now = useNow(held?.retryAt !== undefined)
  if (!held) return null
  return (
    <div className="my-1.5 flex flex-col gap-2 rounded-card border bg-warn-soft p-3">
      <p role="alert" className="flex items-center gap-2 font-semibold text-sm text-warn">
        <StatusIcon status="paused" decorative />
        {statusText(held)}
      </p>
      <PlainText text={explainWait(held, now) ?? ''} />
      <div className="flex gap-2">
        <Button variant="primary" onClick={() => resume([held.key])}>
          Resume
        </Button>
        <Button onClick={() => navigate.toSettings('models')}>Check models and keys</Button>
      </div>
    </div>
  )
}

function Unfinished({ run }: { run: RunView }) {
  const failed = run.status === 'failed'
  return (
    <div
      role="alert"
      className={`my-1.5 flex flex-col gap-2 rounded-card border p-3 ${failed ? 'border-danger/50 bg-danger-soft' : 'bg-card'}`}
    >
      <p className={`flex items-center gap-2 font-semibold text-sm ${failed ? 'text-danger' : 'text-warn'}`}>
        <StatusIcon status={run.status} decorative />
        {failed ? 'Failed' : 'Ended before it was done'}
      </p>
      <PlainText text={run.reason ?? ''} />
      <div className="flex gap-2">
        <Button variant="primary" onClick={() => engine.call('resume', { run: run.key }).catch(showFailure)}>
          Retry
        </Button>
        <Button onClick={() => navigate.toSettings(failed ? 'models' : 'execution')}>
          {failed ? 'Check models and keys' : 'Change limits'}
        </Button>
      </div>
    </div>
  )
}

type Unread = Transcript['undelivered'][number]

function prospect(run: RunView, { delivery }: Unread, overBudget: boolean): string {
  if (delivery === 'never') return 'Undelivered: it will not be sent'
  if (!isLive(run)) return 'Undelivered: sent only if you retry'
  if (overBudget) return 'Not read yet: waits for a new budget'
  return `Not read yet: arrives ${delivery === 'steer' ? 'at its next turn' : 'when it finishes'}`
}

function UnreadMessage({ run, message }: { run: RunView; message: Unread }) {
  const { id, source, text, delivery } = message
  const overBudget = useTree((tree) => tree.requests.some(({ ask }) => ask.kind === 'budget'))
  const take = () => engine.call('withdraw', { run: run.key, id })
  // A toast, because a message that was read meanwhile has no row left to show the refusal in.
  const withdraw = useAction(() => take().catch(showFailure))
  const edit = useAction(() => take().then((taken) => returnToBox(run.key, taken), showFailure))
  return (
    <div className="flex flex-col items-end gap-1 py-1.5">
      <div className={`${BUBBLE} border border-line-strong border-dashed`}>
        <PlainText text={splitFiles(text).words} />
      </div>
      <div className="flex flex-wrap items-center justify-end gap-x-1">
        <span className="mr-1 text-muted text-xs">
          {SOURCES[source]} · {prospect(run, message, overBudget)}
        </span>
        <span className="flex gap-1">
          {source === 'person' && (
            <Button title="Take it back into the message box" onClick={edit.run}>
              Edit
            </Button>
          )}
          {(source === 'person' || delivery === 'never') && (
            <Button variant="ghost" title="Remove it unsent" onClick={withdraw.run}>
              Withdraw
            </Button>
          )}
        </span>
      </div>
    </div>
  )
}
