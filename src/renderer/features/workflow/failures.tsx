import type { RunKey } from '../../../protocol/ids'
import { oneLine } from '../../../protocol/text'
import type { StepProgress } from '../../../protocol/workflows'
import { engine } from '../../client/client'
import { useTree } from '../../state/tree'
import { Button } from '../../ui/button'
import { StatusIcon } from '../../ui/status-icon'
import { showFailure } from '../../ui/toast'
import { activityText } from '../runs/status'

function Failure({ workflow, progress: { step, error, lines } }: { workflow: RunKey; progress: StepProgress }) {
  const unfinished = useTree(({ runs }) =>
    lines
      .map((line) => line.flatMap((key) => runs.get(key) ?? []))
      .find((attempts) => attempts.every(({ status }) => status !== 'completed'))
      ?.at(0),
  )
  return (
    <li className="flex items-center gap-2 px-3 py-1.5 text-sm">
      <StatusIcon status={unfinished?.status ?? 'failed'} decorative />
      <p className="wrap-anywhere min-w-0 flex-1 text-muted">
        <span className="mr-1 font-semibold text-ink">{unfinished?.label ?? step.id}</span>{' '}
        {oneLine(error ?? (unfinished ? activityText(unfinished) : ''), 400)}
      </p>
      <Button
        aria-label={`Retry ${step.id}`}
        onClick={() => engine.call('retryStep', { run: workflow, step: step.id }).catch(showFailure)}
      >
        Retry
      </Button>
    </li>
  )
}

/** Each failed step with its whole reason, for which a box has no room. */
export function Failures({ workflow, failed }: { workflow: RunKey; failed: StepProgress[] }) {
  if (failed.length === 0) return null
  return (
    <ul aria-label="Failed steps" className="max-h-40 divide-y overflow-y-auto border-t">
      {failed.map((progress) => (
        <Failure key={progress.step.id} workflow={workflow} progress={progress} />
      ))}
    </ul>
  )
}
