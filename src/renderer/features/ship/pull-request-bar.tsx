import { useEffect, useState } from 'react'
import type { PullRequest } from '../../../protocol/branches'
import { messageOf } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { plural } from '../../../protocol/text'
import { desktop, engine, useIsOwner } from '../../client/engine'
import { useRun } from '../../state/tree'
import { Button } from '../../ui/button'
import { useAction } from '../../ui/forms'
import { ErrorText } from '../../ui/page'
import { showFailure } from '../../ui/toast'

const REFRESH_MS = 30_000

function SendButton({ run, comment, children }: { run: RunKey; comment?: string; children: string }) {
  const send = useAction(() => engine.call('sendFeedback', { run, comment }).catch(showFailure))
  return (
    <Button aria-busy={send.pending} onClick={send.run}>
      {children}
    </Button>
  )
}

function Bar({ run, number, url }: { run: RunKey; number: number; url: string }) {
  const [{ data, error }, setRead] = useState<{ data?: PullRequest | null; error?: string }>({})
  // The forge announces nothing, so it is asked for as long as this shows.
  useEffect(() => {
    const read = () =>
      engine.call('pullRequest', { run }).then(
        (data) => setRead({ data }),
        (error) => setRead((last) => ({ ...last, error: messageOf(error) })),
      )
    void read()
    const timer = setInterval(read, REFRESH_MS)
    return () => clearInterval(timer)
  }, [run])

  const named = (state: string) => data?.checks.flatMap((check) => (check.state === state ? check.name : [])) ?? []
  const [failed, passed, pending] = [named('failed'), named('passed'), named('pending')]
  return (
    <section
      aria-label="Pull request"
      className={`flex shrink-0 flex-col gap-1.5 border-b px-4 py-2 ${failed.length ? 'bg-danger-soft' : ''}`}
    >
      <div className="flex min-h-[26px] flex-wrap items-center gap-x-2.5 gap-y-1">
        <button
          type="button"
          title={url}
          className="font-semibold hover:underline"
          onClick={() => desktop.openExternal(url).catch(showFailure)}
        >
          Pull request #{number}
        </button>
        {data && data.state !== 'open' && <span>{data.state}</span>}
        {failed.length > 0 && <span className="wrap-anywhere text-danger">{failed.join(', ')} failed</span>}
        <span className="mr-auto text-muted text-sm">
          {[passed.length && `${plural(passed.length, 'check')} passed`, pending.length && `${pending.length} running`]
            .filter(Boolean)
            .join(', ')}
        </span>
        {failed.length > 0 && <SendButton run={run}>Send the failure to the agent</SendButton>}
      </div>
      <ErrorText>{error}</ErrorText>
      <ul className="flex max-h-36 flex-col gap-1.5 overflow-y-auto text-sm empty:hidden">
        {data?.comments.map(({ id, author, place, text }) => (
          <li key={id} className="flex items-start gap-2">
            <p className="wrap-anywhere flex-1 whitespace-pre-wrap pt-1">
              <span className="font-semibold">{author}</span> <span className="font-mono text-muted">{place}</span>{' '}
              {text}
            </p>
            <SendButton run={run} comment={id}>
              Send to the agent
            </SendButton>
          </li>
        ))}
      </ul>
    </section>
  )
}

/** The checks and comments of a conversation's pull request, if it has one. */
export function PullRequestBar({ run }: { run: RunKey }) {
  const pullRequest = useRun(run)?.pullRequest
  return useIsOwner() && pullRequest ? <Bar key={pullRequest.url} run={run} {...pullRequest} /> : null
}
