import { ArrowDown } from 'lucide-react'
import { useEffect, useState } from 'react'
import { useStore } from 'zustand'
import type { Run } from '../../protocol/runs'
import { plural } from '../../protocol/text'
import { onSent } from '../composer/sent'
import { RequestCard } from '../requests/request-card'
import { useRequests } from '../requests/use-requests'
import { Button } from '../ui/button'
import { createHistory } from './history'
import { RowList } from './row-list'
import { Tail } from './tail'
import { useStickToEnd } from './use-stick-to-end'

/** A run's history and what it is doing now. A conversation's ends with its open requests. Key it by run. */
export function Transcript({ run }: { run: Run }) {
  const [history] = useState(() => createHistory(run.key))
  useEffect(() => history.watch(), [history])
  const loaded = useStore(history.store, (state) => state.loaded)
  const requests = useRequests(run)
  const { scroller, content, held, handlers, following, toEnd, release } = useStickToEnd()
  useEffect(() => onSent(run.key, toEnd), [run.key, toEnd])
  const isConversation = run.kind === 'conversation'

  return (
    <div className="relative flex min-h-0 flex-1 flex-col">
      <section
        ref={scroller}
        aria-label={isConversation ? 'Transcript' : `Transcript of ${run.label}`}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it
        tabIndex={0}
        data-transcript
        className="relative min-h-0 flex-1 overflow-y-auto overflow-x-hidden -outline-offset-2 [overflow-anchor:none]"
        {...handlers}
      >
        <div ref={content} className={`mx-auto max-w-[876px] px-4 pb-4 ${isConversation ? '@lg:px-7' : ''}`}>
          {loaded && <RowList history={history} scroller={scroller} onReveal={release} />}
          <Tail run={run} history={history} />
          <div ref={held} className="mt-1.5 flex flex-col gap-3">
            {loaded && requests.map((request) => <RequestCard key={request.id} request={request} />)}
          </div>
        </div>
      </section>
      {!following && (
        <Button className="absolute bottom-3 self-center rounded-full! shadow-popup" onClick={toEnd}>
          <ArrowDown size={13} aria-hidden />
          {requests.length > 0 ? (
            <span className="text-warn">{plural(requests.length, 'request waits', 'requests wait')}</span>
          ) : (
            'Latest'
          )}
        </Button>
      )}
    </div>
  )
}
