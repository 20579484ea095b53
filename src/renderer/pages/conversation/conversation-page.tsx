import { useEffect } from 'react'
import { navigate, useNavigation } from '../../state/navigation'
import { summaryOf, useOverview } from '../../state/overview'
import { ErrorBoundary } from '../../ui/error-boundary'
import { Split } from '../split'
import { ChildPanel } from './child-panel/child-panel'
import { ConversationView } from './conversation-view'

export const PAGE_MIN_WIDTH = 356
export const CHILD_MIN_WIDTH = 350

/** The open conversation, with the open child at its right. */
export function ConversationPage() {
  const conversation = useNavigation((now) => now.conversation)
  const child = useNavigation((now) => now.child)
  const project = useOverview(({ data }) => summaryOf(data, conversation)?.project)

  // The next conversation starts where this one works.
  useEffect(() => {
    if (project) navigate.chooseProject(project)
  }, [project])

  if (!conversation) return null
  const panel = child && (
    <ErrorBoundary key={child}>
      <ChildPanel run={child} />
    </ErrorBoundary>
  )
  return (
    <div className="flex min-h-0 flex-1">
      <Split
        panel={panel}
        edge="right"
        width="childWidth"
        minWidth={CHILD_MIN_WIDTH}
        minRest={PAGE_MIN_WIDTH}
        label="Width of the right panel"
      >
        <ErrorBoundary key={conversation}>
          <ConversationView run={conversation} />
        </ErrorBoundary>
      </Split>
    </div>
  )
}
