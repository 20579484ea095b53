import { useState } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import { type RunKey, runKey, treeOf } from '../../../protocol/ids'
import { isLive } from '../../../protocol/runs'
import { useTree } from '../../state/tree'
import { Button } from '../../ui/button'
import { Dialog } from '../../ui/dialog'
import { Fold } from '../../ui/fold'
import { PlainText } from '../../ui/markdown/clipped'
import { StatusIcon } from '../../ui/status-icon'
import { RunChanges } from '../changes/changes'
import { None, Part } from '../forks/compare-dialog'
import { FlagChips, VerdictChip } from '../runs/check'
import { Elapsed } from '../runs/elapsed'
import { RunLink } from '../runs/run-link'
import { activityText, statsText } from '../runs/status'
import { DiffSize, inRankOrder, PickChip, reasonFor } from './standing'

/** Each column has git look at a worktree. */
const PAGE = 6

/** Opens those of these siblings that have worktrees side by side. Nothing unless there are two. */
export function CompareButton({ runs }: { runs: RunView[] }) {
  const [open, setOpen] = useState(false)
  const isolated = runs.filter(({ worktree }) => worktree)
  if (isolated.length < 2) return null
  return (
    <>
      <Button className="text-ink" onClick={() => setOpen(true)}>
        Compare
      </Button>
      {open && <Comparison runs={isolated} onClose={() => setOpen(false)} />}
    </>
  )
}

/** For the children of a run, whichever calls or steps started them. */
export function CompareChildren({ parent }: { parent: RunKey }) {
  return <CompareButton runs={useTree((tree) => tree.children.get(parent) ?? [])} />
}

function usePick(run: RunView | undefined): RunView | undefined {
  return useTree(({ runs }) => (run?.attemptOf ? runs.get(runKey(treeOf(run.key), run.attemptOf)) : undefined))
}

function Comparison({ runs, onClose }: { runs: RunView[]; onClose: () => void }) {
  const [limit, setLimit] = useState(PAGE)
  const first = usePick(runs[0])
  const pick = runs.every(({ attemptOf }) => attemptOf === first?.id) ? first : undefined
  return (
    <Dialog title="Compare" description={pick?.task} className="w-[1280px]" onClose={onClose}>
      <div className="grid min-h-0 snap-x auto-cols-[minmax(min(240px,100%),1fr)] grid-flow-col grid-rows-[repeat(5,auto)] gap-x-3 overflow-auto">
        {inRankOrder(runs, pick)
          .slice(0, limit)
          .map((run) => (
            <Column key={run.key} run={run} onOpen={onClose} />
          ))}
      </div>
      {runs.length > limit && (
        <Button className="self-end" onClick={() => setLimit(limit + PAGE)}>
          Show more ({runs.length - limit} left)
        </Button>
      )}
    </Dialog>
  )
}

function Column({ run, onOpen }: { run: RunView; onOpen: () => void }) {
  const pick = usePick(run)
  const { check } = run
  const isJudged = pick?.picking?.ranking !== undefined
  const reason = reasonFor(run, pick)
  return (
    <section
      aria-label={run.label}
      className="card row-span-5 grid min-w-0 snap-start grid-cols-1 grid-rows-subgrid divide-y"
    >
      <div className="flex items-center gap-2 px-3 py-2">
        <StatusIcon status={run.status} />
        <RunLink run={run} onClick={onOpen} className="truncate font-medium text-accent">
          {run.label}
        </RunLink>
        <PickChip run={run} pick={pick} />
        <span className="ml-auto text-sm">
          <DiffSize run={run} />
        </span>
      </div>
      <Part title="Check">
        {check ? (
          <div className="flex flex-wrap gap-1.5">
            <VerdictChip check={check} live={isLive(run)} />
            <FlagChips check={check} />
          </div>
        ) : (
          <None>None</None>
        )}
        {check?.output && (
          <Fold id={`${run.key}:check-output`} title="Output">
            <PlainText text={check.output} className="font-mono text-sm" />
          </Fold>
        )}
      </Part>
      <Part title={isJudged ? "Judge's reason" : 'Outcome'}>
        {isJudged && !reason ? <None>Not ranked</None> : <PlainText text={reason ?? activityText(run)} />}
      </Part>
      <Part title="Cost">
        <p className="text-sm">
          <Elapsed runs={[run]} /> · {statsText(run)}
        </p>
      </Part>
      <Part title="Changes">
        <RunChanges run={run.key} />
      </Part>
    </section>
  )
}
