import { ArrowDown } from 'lucide-react'
import { useEffect, useLayoutEffect, useRef } from 'react'
import { useStore } from 'zustand'
import type { RunView } from '../../../protocol/api/run-view'
import { plural } from '../../../protocol/text'
import { onSent } from '../../state/drafts'
import { useHistory } from '../../state/history'
import { useTree } from '../../state/tree'
import { Button } from '../../ui/button'
import { FolderContext } from '../../ui/markdown/places'
import { RequestCard, useRequests } from '../requests/request-card'
import { RowList } from './row-list'
import { Tail } from './tail'
import { useStickToEnd } from './use-stick-to-end'

/** Padding that centres a conversation's text in a readable column. */
export const COLUMN = 'px-4 @lg:px-[max(28px,50cqw-410px)]'

/** The last card takes the focus with it. A box with a draft is passed over, lest a second Enter send that. */
function returnToMessageBox(): void {
  if (document.activeElement === document.body)
    document.querySelector<HTMLElement>('textarea[aria-label=Message]:placeholder-shown')?.focus()
}

/** A run's history and what it is doing now. A conversation's ends with its open requests. Key it by run. */
export function Transcript({ run }: { run: RunView }) {
  const history = useHistory(run.key)
  const loaded = useStore(history.store, (state) => state.loaded)
  const requests = useRequests(run)
  const forks = useTree(({ runs }) =>
    requests.map(({ conversation }) => (conversation === run.key ? undefined : runs.get(conversation)?.label)),
  )
  const { scroller, content, heldProps, handlers, atEnd, toEnd, release, letGo } = useStickToEnd()
  useEffect(() => onSent(run.key, toEnd), [run.key, toEnd])
  const shown = useRef(requests)
  useLayoutEffect(() => {
    if (!requests.some(({ id }) => shown.current.some((before) => before.id === id))) letGo()
    shown.current = requests
  }, [requests, letGo])
  const asking = requests.length > 0
  useEffect(() => (asking ? returnToMessageBox : undefined), [asking])
  const isConversation = run.kind === 'conversation'

  return (
    <div className="@container relative flex min-h-0 flex-1 flex-col">
      <section
        ref={scroller}
        aria-label={isConversation ? 'Transcript' : `Transcript of ${run.label}`}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it
        tabIndex={0}
        data-transcript
        className="relative min-h-0 flex-1 overflow-y-auto overflow-x-hidden -outline-offset-2 [overflow-anchor:none]"
        {...handlers}
      >
        {/* As wide as the whole column, so that nothing wraps anew when the scrollbar appears. */}
        <div ref={content} className={`w-[100cqw] pb-4 ${isConversation ? COLUMN : 'px-4'}`}>
          <FolderContext value={run.cwd}>
            {loaded && <RowList history={history} scroller={scroller} atEnd={atEnd} onReveal={release} />}
            <Tail run={run} history={history} />
          </FolderContext>
          <div {...heldProps} className="mt-1.5 flex flex-col gap-3">
            {loaded &&
              requests.map((request, index) => <RequestCard key={request.id} request={request} fork={forks[index]} />)}
          </div>
        </div>
      </section>
      {!atEnd && (
        <Button className="absolute right-4 bottom-2 rounded-full! shadow-popup" onClick={toEnd}>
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
