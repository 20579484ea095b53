import { useState } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import { formatCost } from '../../../protocol/format'
import { type RunKey, treeOf } from '../../../protocol/ids'
import { addSpend, NO_SPEND } from '../../../protocol/models'
import { plural } from '../../../protocol/text'
import type { History } from '../../state/history'
import { descendants, TreeProvider, useRun, useRunOfAnyTree, useTree } from '../../state/tree'
import { Chevron, useUnfolded } from '../../ui/fold'
import { AttemptsBelow, AttemptsCard } from '../attempts/attempts-card'
import { CompareButton } from '../attempts/compare'
import { CallDetails, type Exchange } from '../calls/call-details'
import { CallRow } from '../calls/call-row'
import { Elapsed } from '../runs/elapsed'
import { GROUPS } from '../runs/status'
import { WorkflowCard } from '../workflow/workflow-card'
import { ChildRow } from './child-rows'
import { Findings, mergeFindings, useReviews } from './review'

/** Past this many rows the list scrolls by itself. */
const TALL = 16

interface Props {
  /** The run that made the calls. */
  run: RunKey
  exchanges: Exchange[]
  history: History
}

/** `subagent` calls as live rows, or a `workflow` call as its graph. One that started nothing is an ordinary row, which shows why. */
export function ChildrenCard(props: Props) {
  return treeOf(props.run) === treeOf(props.history.run) ? <Started {...props} /> : <Inherited {...props} />
}

/** The person's fork is a tree of its own. The children of an inherited call are in its source's, for as long as that exists. */
function Inherited(props: Props) {
  const { error } = useRunOfAnyTree(props.run)
  const conversation = useRun(props.history.run)?.conversation
  if (error) return conversation && <Started {...props} run={conversation} />
  return (
    <TreeProvider conversation={props.run}>
      <Started {...props} />
      <p className="mb-1.5 text-muted text-xs">From before the fork. What its agent does leaves these as they are.</p>
    </TreeProvider>
  )
}

function Started({ run, exchanges, history }: Props) {
  const calls = new Set<RunView['callId']>(exchanges.map(({ call }) => call.id))
  const runs = useTree((tree) => tree.children.get(run)?.filter(({ callId }) => calls.has(callId)) ?? [])
  if (runs[0]?.kind === 'workflow')
    return (
      <div className="my-1.5">
        <WorkflowCard run={runs[0].key} />
        <AttemptsBelow workflow={runs[0].key} />
      </div>
    )
  const others = runs.filter(({ picking, attemptOf }) => !picking && !attemptOf)
  const fruitful = new Set(runs.map(({ callId }) => callId))
  const { started = [], idle = [] } = Object.groupBy(exchanges, ({ call }) =>
    fruitful.has(call.id) ? 'started' : 'idle',
  )
  return (
    <>
      {runs.map(({ key, picking }) => picking && <AttemptsCard key={key} pick={key} />)}
      {others.length > 0 && <Card runs={others} exchanges={started} history={history} />}
      {idle.map(({ call, result, reply }) => (
        <CallRow key={call.id} call={call} result={result} reply={reply} history={history} />
      ))}
    </>
  )
}

function Card({ runs, exchanges, history }: Omit<Props, 'run'> & { runs: RunView[] }) {
  const { cost, tall } = useTree((tree) => {
    const all = runs.flatMap((run) => [run, ...descendants(tree, run.key)])
    return { cost: formatCost(all.map(({ spend }) => spend).reduce(addSpend, NO_SPEND)), tall: all.length > TALL }
  })
  const reviews = useReviews(runs)
  const findings = mergeFindings(
    runs.flatMap(({ key, label }) => {
      const review = reviews.get(key)
      return review ? { label, review } : []
    }),
  )
  const [details, toggleDetails] = useUnfolded(`${history.run}:${exchanges[0]?.call.id}`)
  const [filter, setFilter] = useState<string | null>(null)
  const groups = Object.entries<RunView['status'][]>(GROUPS)
    .map(([name, statuses]) => ({ name, runs: runs.filter(({ status }) => statuses.includes(status)) }))
    .filter((group) => group.runs.length > 0)
  const shown = groups.find(({ name }) => name === filter)?.runs ?? runs

  return (
    <div className="@container card my-1.5 overflow-hidden">
      <div className="flex min-h-8 flex-wrap items-center gap-x-1 border-b py-1 pr-1.5 pl-3 text-muted text-sm">
        <span className="mr-0.5 font-semibold text-base text-ink">{plural(runs.length, 'subagent')}</span>
        {groups.map(({ name, runs }) => (
          <button
            key={name}
            type="button"
            aria-pressed={filter === name}
            title="Show only these"
            onClick={() => setFilter(filter === name ? null : name)}
            className="h-6 rounded-md px-1 tabular-nums hover:text-ink aria-pressed:bg-selected aria-pressed:text-ink"
          >
            {runs.length} {name}
          </button>
        ))}
        <button
          type="button"
          aria-expanded={details}
          title="Show the call and its result"
          onClick={toggleDetails}
          className="ml-auto flex h-6 items-center gap-1 rounded-md px-1.5 tabular-nums hover:text-ink"
        >
          <Chevron open={details} />
          <span className="@max-sm:hidden after:content-['_·'] empty:hidden">
            <Elapsed runs={runs} />
          </span>
          {cost}
        </button>
        <CompareButton runs={runs} />
      </div>
      {details && (
        <div className="flex flex-col gap-2 border-b bg-canvas p-3">
          {exchanges.map(({ call, result, reply }) => (
            <CallDetails key={call.id} call={call} result={result} reply={reply} />
          ))}
        </div>
      )}
      <ul className={tall ? 'max-h-[412px] overflow-y-auto' : ''}>
        {shown.map((run) => (
          <ChildRow key={run.key} within={history.run} run={run} level={0} review={reviews.get(run.key)} />
        ))}
      </ul>
      {findings.length > 0 && (
        <>
          <p className="border-y bg-canvas px-3 py-1.5 font-semibold text-sm">{plural(findings.length, 'finding')}</p>
          <div className="max-h-80 overflow-y-auto">
            <Findings findings={findings} cwd={runs[0]?.cwd ?? ''} />
          </div>
        </>
      )}
    </div>
  )
}
