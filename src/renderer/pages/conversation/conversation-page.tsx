import { MessageSquareOff } from 'lucide-react'
import { type ReactNode, useEffect, useState } from 'react'
import { type RunKey, treeOf } from '../../../protocol/ids'
import { isLive, type Status } from '../../../protocol/runs'
import { plural } from '../../../protocol/text'
import { CutOffApplies } from '../../features/changes/cut-off-applies'
import { LazyReview } from '../../features/review/lazy-review'
import { RunLink } from '../../features/runs/run-link'
import { TrustCard } from '../../features/setup/trust-card'
import { Jobs, useJobs } from '../../features/terminal/jobs'
import { Timeline } from '../../features/timeline/timeline'
import { COLUMN, Transcript } from '../../features/transcript/transcript'
import { resume, useInterrupted } from '../../state/interrupted'
import { navigate, useNavigation } from '../../state/navigation'
import { summaryOf, useOverview } from '../../state/overview'
import { descendants, TreeProvider, useRun, useTree, workOf } from '../../state/tree'
import { Button } from '../../ui/button'
import { ErrorBoundary } from '../../ui/error-boundary'
import { EmptyState, Header } from '../../ui/page'
import { StatusIcon } from '../../ui/status-icon'
import { Split } from '../split'
import { ChildPanel } from './child-panel/child-panel'
import { ConversationComposer } from './conversation-composer'
import { ConversationHeader } from './conversation-header'

function Banner({ status, action, children }: { status: Status; action?: ReactNode; children: ReactNode }) {
  return (
    <div role="status" className="card mb-2 flex min-h-10 items-center gap-2.5 px-3 py-1.5 text-[13px]">
      <StatusIcon status={status} decorative />
      <p className="flex-1">{children}</p>
      {action}
    </div>
  )
}

function Interrupted({ conversation, runs }: { conversation: RunKey; runs: number }) {
  const elsewhere = useInterrupted().filter((key) => treeOf(key) !== treeOf(conversation))
  const actions = (
    <>
      {elsewhere.length > 0 && <Button onClick={() => resume([conversation])}>Only this one</Button>}
      <Button variant="primary" onClick={() => resume([conversation, ...elsewhere])}>
        Resume
      </Button>
    </>
  )
  return (
    <Banner status="paused" action={actions}>
      Offshoot closed while {plural(runs, 'run was', 'runs were')} at work
      {elsewhere.length > 0 && ` here, and more in ${plural(elsewhere.length, 'other conversation')}`}. Finished steps
      are saved.
    </Banner>
  )
}

/** Reports that came after their parent had stopped, which nothing else would announce. */
function HeldReports({ conversation }: { conversation: RunKey }) {
  const parents = useTree(({ runs, heldReports }) =>
    heldReports.flatMap((key) => {
      const child = runs.get(key)
      const parent = child?.parent && runs.get(child.parent)
      if (!parent || parent.conversation !== conversation || parent.answeredBy === key) return []
      return parent.key === conversation || (child.endedAt ?? 0) > (parent.endedAt ?? 0) ? parent : []
    }),
  )
  return [...Map.groupBy(parents, (parent) => parent)].map(([parent, { length }]) => (
    <Banner key={parent.key} status="waiting">
      {plural(length, 'report waits', 'reports wait')} for your next message
      {parent.key !== conversation && (
        <>
          {' to '}
          <RunLink run={parent}>{parent.label}</RunLink>, which has stopped
        </>
      )}
      .
    </Banner>
  ))
}

/** What holds for the conversation as a whole, kept in view above the composer. */
function Banners({ conversation }: { conversation: RunKey }) {
  const { interrupted, carryingOn } = useTree((tree) => {
    const run = tree.runs.get(conversation)
    // One that leaves its answer to attempts or a workflow takes no turns either, but nobody has interrupted it.
    const wasInterrupted = run?.stopped && !run.answeredBy
    return {
      interrupted: workOf(tree, conversation).filter(({ pause }) => pause === 'restart').length,
      carryingOn: wasInterrupted ? descendants(tree, conversation).filter(isLive).length : 0,
    }
  })

  if (interrupted > 0) return <Interrupted conversation={conversation} runs={interrupted} />
  if (carryingOn === 0) return <HeldReports conversation={conversation} />
  return (
    <Banner status="waiting">
      Turn interrupted. {plural(carryingOn, 'subagent carries', 'subagents carry')} on, and reports wait for your next
      message.
    </Banner>
  )
}

function ConversationView({ run }: { run: RunKey }) {
  return (
    <TreeProvider key={run} conversation={run}>
      <div className="@container flex h-full min-h-0 min-w-0 flex-1 flex-col">
        <Conversation conversation={run} />
      </div>
    </TreeProvider>
  )
}

function Conversation({ conversation }: { conversation: RunKey }) {
  const run = useRun(conversation)
  const error = useTree((tree) => tree.error)
  const [timeline, setTimeline] = useState(false)
  const jobs = useJobs(conversation)
  if (error) {
    return (
      <EmptyState icon={MessageSquareOff} title="This conversation cannot be shown">
        {error}
        <Button onClick={navigate.forgetConversation}>Close it</Button>
      </EmptyState>
    )
  }
  if (!run) return <Header>{null}</Header>
  return (
    <>
      <ConversationHeader
        run={run}
        hasJobs={jobs.length > 0}
        timeline={timeline}
        onToggleTimeline={() => setTimeline(!timeline)}
      />
      <Transcript run={run} />
      <div className={`shrink-0 pb-4 ${COLUMN}`}>
        {timeline && (
          <div className="mb-2">
            <Timeline run={conversation} />
          </div>
        )}
        <Jobs jobs={jobs} />
        <div className="mb-2 empty:hidden">
          <TrustCard project={run.project} onlyAgain />
        </div>
        <CutOffApplies conversation={conversation} />
        <Banners conversation={conversation} />
        <ConversationComposer run={run} />
      </div>
    </>
  )
}

export const PAGE_MIN_WIDTH = 356
export const CHILD_MIN_WIDTH = 350

/** The open conversation, with the open child or Review at its right. */
export function ConversationPage() {
  const conversation = useNavigation((now) => now.conversation)
  const child = useNavigation((now) => now.child)
  const reviewing = useNavigation((now) => now.reviewing)
  const project = useOverview(({ data }) => summaryOf(data, conversation)?.project)

  // The next conversation starts where this one works.
  useEffect(() => {
    if (project) navigate.chooseProject(project)
  }, [project])

  if (!conversation) return null
  const panel = child ? (
    <ErrorBoundary key={child}>
      <ChildPanel run={child} />
    </ErrorBoundary>
  ) : (
    reviewing && (
      <ErrorBoundary key={conversation}>
        <TreeProvider conversation={conversation}>
          <LazyReview conversation={conversation} />
        </TreeProvider>
      </ErrorBoundary>
    )
  )
  return (
    <div className="flex min-h-0 flex-1">
      <Split
        panel={panel}
        edge="right"
        width={child ? 'childWidth' : 'reviewWidth'}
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
