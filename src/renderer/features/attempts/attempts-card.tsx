import { useState } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import { formatCost, formatModel } from '../../../protocol/format'
import type { RunKey } from '../../../protocol/ids'
import { machineNote } from '../../../protocol/machines'
import { addSpend, NO_SPEND } from '../../../protocol/models'
import { isLive } from '../../../protocol/runs'
import { oneLine, plural, stripEscapes } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { descendants, useRun, useTree } from '../../state/tree'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { useAction } from '../../ui/forms'
import { ErrorText } from '../../ui/page'
import { StatusIcon } from '../../ui/status-icon'
import { FlagChips, VerdictChip } from '../runs/check'
import { Elapsed } from '../runs/elapsed'
import { RunLink } from '../runs/run-link'
import { activityText, reasonText, statusText } from '../runs/status'
import { CompareButton } from './compare'
import { DiffSize, inRankOrder, PickChip, reasonFor } from './standing'

/** In a narrow card each row wraps instead, with its figures under its name. */
const ROW =
  'flex flex-wrap items-center gap-x-3 gap-y-1 px-3 @3xl:gap-x-5 @2xl:col-span-full @2xl:grid @2xl:grid-cols-subgrid'
const HEADINGS = ['Attempt', 'Check', 'Changes', 'Ran on', 'Time', 'Cost']
const PAGE = 8

/** The attempts of a workflow's steps. */
export function AttemptsBelow({ workflow }: { workflow: RunKey }) {
  const picks = useTree((tree) => tree.children.get(workflow)?.filter(({ picking }) => picking) ?? [])
  return picks.map(({ key }) => <AttemptsCard key={key} pick={key} />)
}

export function AttemptsCard({ pick: key }: { pick: RunKey }) {
  const pick = useRun(key)
  const attempts = useTree(
    (tree) => tree.children.get(pick?.parent ?? null)?.filter(({ attemptOf }) => attemptOf === pick?.id) ?? [],
  )
  const judge = useTree((tree) => tree.children.get(key)?.at(-1))
  const cost = useTree((tree) => {
    const all = [...attempts, ...[key, ...attempts.map((run) => run.key)].flatMap((run) => descendants(tree, run))]
    return formatCost(all.map(({ spend }) => spend).reduce(addSpend, NO_SPEND))
  })
  const [showsAll, setShowsAll] = useState(false)
  if (!pick?.picking) return null
  const title = plural(attempts.length, 'attempt')
  const command = attempts.find(({ check }) => check)?.check?.command
  const shown = inRankOrder(attempts, pick).slice(0, showsAll ? undefined : PAGE)
  return (
    <section aria-label={title} className="@container card my-1.5 overflow-hidden">
      <div className="flex min-h-10 items-center gap-2 border-b py-1 pr-2 pl-3 text-muted text-sm">
        <span className="shrink-0 font-semibold text-base text-ink">{title}</span>
        <span className="min-w-0 flex-1 truncate" title={command}>
          {command && (
            <>
              check <code className="ml-1 font-mono text-ink">{command}</code>
            </>
          )}
        </span>
        <span className="shrink-0 tabular-nums">
          <span className="@max-sm:hidden after:content-['_·_'] empty:hidden">
            <Elapsed runs={[...attempts, ...(judge ? [judge] : [])]} />
          </span>
          {cost}
        </span>
        <CompareButton runs={attempts} />
      </div>
      <ul className="@2xl:grid grid-cols-[minmax(0,1fr)_repeat(6,auto)] gap-x-3 @3xl:gap-x-5 text-sm">
        <li aria-hidden className={`${ROW} @max-2xl:hidden border-b py-1.5 text-muted`}>
          {HEADINGS.map((heading) => (
            <span key={heading}>{heading}</span>
          ))}
        </li>
        {shown.map((run) => (
          <AttemptRow key={run.key} run={run} pick={pick} />
        ))}
      </ul>
      <div className="flex flex-wrap items-center gap-x-3 gap-y-1 px-3 py-2 text-muted text-sm">
        <p role="status" className="wrap-anywhere mr-auto">
          {standing(pick, attempts)}
        </p>
        {judge && <RunLink run={judge}>Judge</RunLink>}
        {shown.length < attempts.length && <Button onClick={() => setShowsAll(true)}>Show all</Button>}
      </div>
    </section>
  )
}

function standing(pick: RunView, attempts: RunView[]): string | undefined {
  const applied = attempts.find(({ worktree }) => worktree?.state === 'applied')
  if (applied) return `${applied.label} was applied. Discarded attempts can be brought back for 7 days.`
  if (pick.status === 'blocked') return 'Waiting for you.'
  if (isLive(pick)) return pick.pause ? statusText(pick) : pick.activity || 'Starting'
  return reasonText(pick) ?? 'Applying one discards the others. They can be brought back for 7 days.'
}

/** The line of a failed check's output that most likely says why. */
function failureLine(output: string): string | undefined {
  const lines = stripEscapes(output)
    .split('\n')
    .filter((line) => line.trim() && !/^\[Exit code/.test(line))
  return lines.find((line) => /expected|assert|error\b/i.test(line)) ?? lines.at(-1)
}

function AttemptRow({ run, pick }: { run: RunView; pick: RunView }) {
  const { key, check, worktree, profile, label } = run
  const isPicked = pick.picking?.picked?.id === run.id
  const cost = useTree((tree) =>
    formatCost([run, ...descendants(tree, key)].map(({ spend }) => spend).reduce(addSpend, NO_SPEND)),
  )
  const apply = useAction(async () => {
    const { conflicts } = await engine.call('applyWorktree', { run: key })
    if (conflicts.length) throw new Error('Nothing was applied: it conflicts with your files. Compare shows where.')
  })
  const bringBack = useAction(() => engine.call('bringBackWorktree', { run: key }))
  const failure = !isLive(run) && check?.state === 'failed' ? failureLine(check.output) : undefined
  const remark = failure ?? reasonFor(run, pick) ?? activityText(run)
  const models = [check?.escalatedFrom, profile.model].flatMap((model) => (model ? formatModel(model) : [])).join(' → ')
  const ranOn = [models, machineNote(run)].filter(Boolean).join(' · ')
  const error = apply.error ?? bringBack.error
  const canApply = worktree?.state === 'open' && run.status === 'completed'
  return (
    <li aria-label={label} className={`${ROW} border-b py-2 ${isPicked ? 'bg-accent-soft/40' : ''}`}>
      <div className="min-w-0 basis-full">
        <div className="flex flex-wrap items-center gap-x-1.5">
          {run.status !== 'completed' && <StatusIcon status={run.status} />}
          <RunLink run={run} className="min-w-0 truncate font-medium text-accent text-base">
            Subagent {label}
          </RunLink>
          <PickChip run={run} pick={pick} />
          {check && <FlagChips check={check} />}
        </div>
        <p title={remark} className={`mt-0.5 truncate ${failure ? 'font-mono text-danger' : 'text-muted'}`}>
          {oneLine(remark, 200)}
        </p>
        {error && <ErrorText>{error}</ErrorText>}
      </div>
      <span className="flex">
        {check ? <VerdictChip check={check} live={isLive(run)} /> : <span className="text-muted">no check</span>}
      </span>
      <DiffSize run={run} />
      <span title={ranOn} className="max-w-40 truncate text-muted">
        {ranOn}
      </span>
      <span className="tabular-nums">
        <Elapsed runs={[run]} />
      </span>
      <span className="tabular-nums">{cost}</span>
      <span className="ml-auto flex">
        {worktree?.state === 'applied' && <Chip tone="accent">applied</Chip>}
        {worktree?.canBringBack && (
          <Button variant="ghost" onClick={bringBack.run}>
            Bring back
          </Button>
        )}
        {canApply && (
          <Button variant={isPicked ? 'primary' : 'default'} aria-busy={apply.pending} onClick={apply.run}>
            Apply
          </Button>
        )}
      </span>
    </li>
  )
}
