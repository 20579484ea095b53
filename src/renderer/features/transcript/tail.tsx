import { useStore } from 'zustand'
import type { Run } from '../../../protocol/runs'
import { engine } from '../../client/client'
import type { History } from '../../state/history'
import { navigate } from '../../state/navigation'
import { Button } from '../../ui/button'
import { PlainText } from '../../ui/markdown/clipped'
import { ErrorText } from '../../ui/page'
import { StatusIcon } from '../../ui/status-icon'
import { showFailure } from '../../ui/toast'
import { statusText } from '../runs/status'
import { ReplyText, Thinking } from './row-view'
import { UnreadMessage } from './unread-message'

/** All that follows the stored history: the reply as it streams, how the run stands, and messages it has not read. */
export function Tail({ run, history }: { run: Run; history: History }) {
  const { streaming, undelivered, error, loaded } = useStore(history.store)
  if (!loaded) return <ErrorText>{error}</ErrorText>
  return (
    <>
      {streaming?.thinking && <Thinking id={`${run.key}:thinking`} title="Thinking" text={streaming.thinking} />}
      {streaming?.text && <ReplyText text={streaming.text} streaming />}
      <Standing run={run} streaming={Boolean(streaming?.text || streaming?.thinking)} />
      {undelivered.map((message) => (
        <UnreadMessage key={message.id} run={run} message={message} />
      ))}
      <ErrorText>{error}</ErrorText>
    </>
  )
}

const LINES: Partial<Record<Run['status'], string>> = {
  running: 'Working…',
  blocked: 'Waiting for you, in the main conversation',
}

function Standing({ run, streaming }: { run: Run; streaming: boolean }) {
  if (run.status === 'failed' || run.status === 'incomplete') return <Unfinished run={run} />
  // A card or a banner already says what these wait for.
  const toldElsewhere =
    run.kind === 'conversation' && (run.status === 'blocked' || run.pause === 'restart' || run.pause === 'budget')
  if (run.status === 'completed' || toldElsewhere) return null
  const retrying = run.status === 'running' && !streaming && run.retrying
  return (
    <p className="flex min-h-6 items-center gap-2 text-muted text-sm">
      <StatusIcon status={run.status} decorative />
      {retrying ? `Trying again: ${retrying}` : (LINES[run.status] ?? run.reason ?? statusText(run))}
    </p>
  )
}

function Unfinished({ run }: { run: Run }) {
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
