import { CircleCheck } from 'lucide-react'
import { type KeyboardEvent, useEffect, useRef } from 'react'
import type { CutOffApply } from '../../../protocol/api/views'
import type { Request } from '../../../protocol/requests'
import { folderName } from '../../client/engine'
import { RequestCard } from '../../features/requests/request-card'
import { navigate } from '../../state/navigation'
import { summaryOf, useOverview } from '../../state/overview'
import { Age } from '../../ui/age'
import { Button } from '../../ui/button'
import { EmptyState, Header } from '../../ui/page'

/** The arrows move between requests, Enter goes into one, and Escape comes back out. */
function onKeyDown(event: KeyboardEvent<HTMLLIElement>) {
  const item = event.currentTarget
  const inField = event.target instanceof Element && event.target.matches('input, textarea, select')
  // A menu that a card opens is drawn elsewhere, but its keys bubble to here too.
  if (event.defaultPrevented || !item.contains(event.target as Node)) return

  const destinations: Record<string, Element | false | null> = {
    ArrowDown: !inField && item.nextElementSibling,
    ArrowUp: !inField && item.previousElementSibling,
    // A held Enter must not run on from one answer into the next request's first button.
    Enter: event.target === item && !event.repeat && item.querySelector('[data-card] :is(button, input, textarea)'),
    Escape: item,
  }
  const destination = destinations[event.key]
  if (!(destination instanceof HTMLElement)) return
  event.preventDefault()
  destination.focus()
}

function Item({ request, onFocus }: { request: Request; onFocus: () => void }) {
  const title = useOverview(({ data }) => summaryOf(data, request.conversation)?.label)
  const project = useOverview(({ data }) => summaryOf(data, request.conversation)?.project)
  return (
    <li
      tabIndex={-1}
      onKeyDown={onKeyDown}
      onFocus={onFocus}
      className="scroll-my-4 rounded-[14px] p-1.5 outline-busy focus:outline-2"
    >
      <div className="flex items-baseline gap-2 px-1 pb-1.5 text-muted text-sm">
        <button
          type="button"
          className="truncate font-medium text-ink hover:underline"
          onClick={() => navigate.toConversation(request.conversation)}
        >
          {title ?? 'Open its conversation'}
        </button>
        <span className="mr-auto shrink-0">{project && folderName(project)}</span>
        <Age at={request.at} />
      </div>
      <div data-card>
        <RequestCard request={request} />
      </div>
    </li>
  )
}

function Requests({ requests }: { requests: Request[] }) {
  const list = useRef<HTMLUListElement>(null)
  // The place of the request that last had the focus; null until one has.
  const place = useRef<number | null>(null)

  // Focus goes to a request as a whole and never to a button, so that a key meant for the last one answers nothing.
  useEffect(() => {
    if (place.current !== null && document.activeElement !== document.body) return
    const item = list.current?.children[Math.min(place.current ?? 0, requests.length - 1)]
    if (item instanceof HTMLElement) item.focus({ preventScroll: true })
  }, [requests.length])

  return (
    <ul ref={list} className="mx-auto flex w-full max-w-3xl flex-col gap-1.5 px-5 py-4">
      {requests.map((request, index) => (
        <Item
          key={request.id}
          request={request}
          onFocus={() => {
            place.current = index
          }}
        />
      ))}
    </ul>
  )
}

function CutOff({ apply: { label, conversation } }: { apply: CutOffApply }) {
  const title = useOverview(({ data }) => summaryOf(data, conversation)?.label)
  return (
    <div className="mx-auto w-full max-w-3xl px-6.5 pt-4">
      <div className="card flex items-center gap-3 px-3 py-2 text-sm">
        <div className="min-w-0 flex-1">
          <p className="truncate font-medium">{title}</p>
          <p className="wrap-anywhere">
            Applying the work of {label} was cut off, so your folder may hold only part of it.
          </p>
        </div>
        <Button variant="primary" onClick={() => navigate.toConversation(conversation)}>
          Finish or roll back
        </Button>
      </div>
    </div>
  )
}

/** Every open request, oldest first, so that a new one never moves those on show. */
export function NeedsYouPage() {
  const requests = useOverview(({ data }) => data?.requests)
  const applies = useOverview(({ data }) => data?.cutOffApplies) ?? []
  return (
    <>
      <Header>
        <h1 className="font-semibold">Needs you</h1>
        {requests && requests.length > 0 && (
          <span className="ml-auto phone:hidden text-muted text-sm">
            ↑ ↓ to move · Enter to go in · Esc to come out
          </span>
        )}
      </Header>
      <div className="flex min-h-0 flex-1 flex-col overflow-y-auto">
        {applies.map((apply) => (
          <CutOff key={apply.run} apply={apply} />
        ))}
        {requests?.length === 0 && applies.length === 0 ? (
          <EmptyState icon={CircleCheck} title="Nothing is waiting for you">
            Questions and approvals from every conversation and subagent gather here.
          </EmptyState>
        ) : (
          requests && <Requests requests={requests} />
        )}
      </div>
    </>
  )
}
