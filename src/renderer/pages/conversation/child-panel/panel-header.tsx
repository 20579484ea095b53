import { ArrowLeft, ArrowRight, X } from 'lucide-react'
import { useState } from 'react'
import type { RunView } from '../../../../protocol/api/run-view'
import { isLive, type Status } from '../../../../protocol/runs'
import { engine } from '../../../client/engine'
import { ForkChildDialog } from '../../../features/forks/fork-actions'
import { RunLink } from '../../../features/runs/run-link'
import { statusText } from '../../../features/runs/status'
import { navigate, useNavigation } from '../../../state/navigation'
import { type Tree, useTree } from '../../../state/tree'
import { Button, IconButton } from '../../../ui/button'
import { Chip } from '../../../ui/chip'
import { Header } from '../../../ui/page'
import { StatusIcon } from '../../../ui/status-icon'
import { showFailure } from '../../../ui/toast'

const CHIPS: Record<Status, [label: string, tone?: 'accent' | 'warn' | 'danger']> = {
  queued: ['Queued'],
  running: ['Running'],
  waiting: ['Waiting'],
  blocked: ['Needs you', 'warn'],
  paused: ['Paused', 'warn'],
  completed: ['Completed', 'accent'],
  incomplete: ['Incomplete', 'warn'],
  failed: ['Failed', 'danger'],
  cancelled: ['Cancelled'],
}

function ancestors(tree: Tree, { parent }: RunView): RunView[] {
  const above = parent && tree.runs.get(parent)
  return above ? [...ancestors(tree, above), above] : []
}

export function PanelHeader({ run }: { run: RunView }) {
  const trail = useTree((tree) => ancestors(tree, run))
  const canGoBack = useNavigation(({ back }) => back.length > 0)
  const canGoForward = useNavigation(({ forward }) => forward.length > 0)
  const [forking, setForking] = useState(false)
  const act = (name: 'stop' | 'resume') => () => engine.call(name, { run: run.key }).catch(showFailure)
  const hasHistory = canGoBack || canGoForward
  const canContinue = isLive(run) ? run.pause === 'restart' : run.status !== 'completed'
  // The conversation's title then gives way, since it also stands beside the panel.
  const isCrowded = hasHistory && run.status !== 'completed'
  const [label, tone] = CHIPS[run.status]

  return (
    <Header>
      {hasHistory && (
        <span className="-mr-1 -ml-2 flex">
          <IconButton icon={ArrowLeft} label="Back" data-repeats disabled={!canGoBack} onClick={navigate.childBack} />
          <IconButton
            icon={ArrowRight}
            label="Forward"
            data-repeats
            disabled={!canGoForward}
            onClick={navigate.childForward}
          />
        </span>
      )}
      <nav aria-label="Breadcrumbs" className="flex min-w-0 items-center gap-1 text-muted">
        {trail.map((above) => (
          <span
            key={above.key}
            className={isCrowded && !above.parent ? 'not-phone:@max-sm:hidden contents' : 'contents'}
          >
            <RunLink
              run={above}
              title={above.label}
              onClick={above.parent ? undefined : navigate.closeChild}
              className="min-w-4 max-w-fit flex-1 truncate hover:text-ink"
            >
              {above.label}
            </RunLink>
            <span aria-hidden>›</span>
          </span>
        ))}
        <h2 className="ml-0.5 truncate font-semibold text-ink" title={`${run.label} (${run.id})`}>
          {run.label}
        </h2>
      </nav>
      {/* Where room is short, the status is only an icon. */}
      <span className={`flex ${hasHistory ? '@md:hidden' : '@sm:hidden'}`}>
        <StatusIcon status={run.status} />
      </span>
      <Chip tone={tone} title={statusText(run)} className={hasHistory ? '@max-md:hidden' : '@max-sm:hidden'}>
        {label}
      </Chip>
      <span className="-mr-2 ml-auto flex items-center gap-1.5">
        {run.kind === 'subagent' && <Button onClick={() => setForking(true)}>Fork</Button>}
        {canContinue && <Button onClick={act('resume')}>Continue</Button>}
        {isLive(run) && <Button onClick={act('stop')}>Stop</Button>}
        <IconButton icon={X} label="Close panel" onClick={navigate.closeChild} />
      </span>
      {forking && <ForkChildDialog run={run} onForked={navigate.openChild} onClose={() => setForking(false)} />}
    </Header>
  )
}
