import { Maximize2, Save } from 'lucide-react'
import { Suspense, useCallback, useMemo, useState } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import { type RunKey, treeOf } from '../../../protocol/ids'
import { isLive } from '../../../protocol/runs'
import { oneLine, plural } from '../../../protocol/text'
import type { StepProgress } from '../../../protocol/workflows'
import { desktop, engine, tildePath } from '../../client/engine'
import { useQuery } from '../../client/use-query'
import { useRun, useTree } from '../../state/tree'
import { Button, IconButton } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { Dialog, DialogActions, FormActions } from '../../ui/dialog'
import { useAction } from '../../ui/forms'
import { Markdown } from '../../ui/markdown/markdown'
import { ErrorText } from '../../ui/page'
import { StatusIcon } from '../../ui/status-icon'
import { showFailure } from '../../ui/toast'
import { CompareChildren } from '../attempts/compare'
import { ForkChildDialog } from '../forks/fork-actions'
import { activityText, statusText } from '../runs/status'
import { Graph } from './lazy-graph'
import { RunBox } from './run-box'
import { IdleBox } from './step-box'

function Failure({ workflow, progress: { step, error, lines } }: { workflow: RunKey; progress: StepProgress }) {
  const unfinished = useTree(({ runs }) =>
    lines
      .map((line) => line.flatMap((key) => runs.get(key) ?? []))
      .filter((attempts) => attempts.every(({ status }) => status !== 'completed'))
      .flatMap((attempts) => attempts.slice(0, 1)),
  )
  const failures = unfinished.length > 0 ? unfinished : [undefined]
  return (
    <li className="flex items-center gap-2 px-3 py-1.5 text-sm">
      <StatusIcon status={unfinished[0]?.status ?? 'failed'} decorative />
      <div className="wrap-anywhere min-w-0 flex-1 text-muted">
        {failures.map((run) => (
          <p key={run?.key ?? step.id}>
            <span className="mr-1 font-semibold text-ink">{run?.label ?? step.id}</span>{' '}
            {oneLine(error ?? (run ? activityText(run) : ''), 400)}
          </p>
        ))}
      </div>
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
function Failures({ workflow, failed }: { workflow: RunKey; failed: StepProgress[] }) {
  if (failed.length === 0) return null
  return (
    <ul aria-label="Failed steps" className="max-h-40 divide-y overflow-y-auto border-t">
      {failed.map((progress) => (
        <Failure key={progress.step.id} workflow={workflow} progress={progress} />
      ))}
    </ul>
  )
}

function SaveDialog({ workflow, onClose }: { workflow: RunView; onClose: () => void }) {
  const [name, setName] = useState(workflow.label.slice(0, 60))
  const [overwrite, setOverwrite] = useState(false)
  const [file, setFile] = useState<string | null>(null)
  const save = useAction(() => engine.call('saveWorkflow', { run: workflow.key, name, overwrite }).then(setFile))

  if (file) {
    return (
      <Dialog
        key="saved"
        title="Workflow saved"
        description={`It is in ${tildePath(file)}, and every project can start it.`}
        onClose={onClose}
      >
        <DialogActions>
          <Button onClick={() => desktop.showInFolder(file).catch(showFailure)}>Show in folder</Button>
          <Button variant="primary" onClick={onClose}>
            Done
          </Button>
        </DialogActions>
      </Dialog>
    )
  }
  return (
    <Dialog
      title="Save as a file"
      description="Its steps become a YAML file that you can edit and start again."
      onClose={onClose}
    >
      <form className="flex flex-col gap-3" onSubmit={save.run}>
        <input
          aria-label="Name"
          required
          maxLength={60}
          value={name}
          onChange={({ target }) => setName(target.value)}
          className="field"
        />
        <label className="flex items-center gap-2 text-muted text-sm">
          <input type="checkbox" checked={overwrite} onChange={({ target }) => setOverwrite(target.checked)} />
          Replace a file of that name
        </label>
        <FormActions verb="Save" action={save} disabled={!name.trim()} onCancel={onClose} />
      </form>
    </Dialog>
  )
}

const THROTTLE_MS = 200

function progressText(steps: StepProgress[], wasCancelled: boolean): string {
  const count = (wanted: StepProgress['state']) => steps.filter(({ state }) => state === wanted).length
  const [failed, held, added] = [count('failed'), count('held'), steps.filter((step) => step.added).length]
  const parts = [
    `${count('completed')} of ${plural(steps.length, 'step')} done`,
    failed && `${failed} ${wasCancelled ? 'unfinished' : 'failed'}`,
    held && `${held} held`,
    added && `${added} added while running`,
  ]
  return parts.filter(Boolean).join(' · ')
}

function Controls({ workflow }: { workflow: RunView }) {
  const run = workflow.key
  const paused = workflow.stepsPaused
  if (workflow.status === 'completed') return null
  if (!isLive(workflow))
    return <Button onClick={() => engine.call('resume', { run }).catch(showFailure)}>Run the rest</Button>
  return (
    <>
      <Button
        title={paused ? undefined : 'No more steps start. Those at work carry on.'}
        onClick={() => engine.call('pauseWorkflow', { run, paused: !paused }).catch(showFailure)}
      >
        {paused ? 'Continue' : 'Pause'}
      </Button>
      <Button onClick={() => engine.call('stop', { run }).catch(showFailure)}>Cancel</Button>
    </>
  )
}

/** A workflow's live graph, with all that the person can do to it. */
export function WorkflowCard({ run }: { run: RunKey }) {
  const workflow = useRun(run)
  const { data, error } = useQuery('steps', { run }, ({ trees }) => trees.includes(treeOf(run)), {
    throttleMs: THROTTLE_MS,
  })
  const [dialog, setDialog] = useState<'large' | 'save' | null>(null)
  const [forking, setForking] = useState<RunView | null>(null)
  const close = useCallback(() => setDialog(null), [])

  const steps = useMemo(() => {
    const all = new Map(data?.map((progress) => [progress.step.id, progress]))
    return [...all.values()].map((progress) => {
      const runs = progress.lines.flatMap((line) =>
        line.map((key, place) => ({
          key,
          box: <RunBox run={key} isFork={place > 0} onOpen={close} onFork={setForking} />,
        })),
      )
      const idle = { key: `step ${progress.step.id}`, box: <IdleBox progress={progress} all={all} /> }
      return { step: progress.step, boxes: runs.length > 0 ? runs : [idle] }
    })
  }, [data, close])
  if (!workflow) return null

  const summary = data && progressText(data, workflow.status === 'cancelled')
  const isPaused = isLive(workflow) && workflow.stepsPaused
  const placeholder = <div className="h-24" />
  return (
    <section aria-label={`Workflow ${workflow.label}`} className="card min-w-0">
      <div className="flex flex-wrap items-center gap-x-2 px-3 pt-1.5">
        <h3 className="max-w-full truncate font-semibold leading-[26px]">
          {workflow.label !== 'Workflow' && 'Workflow '}
          {workflow.label}
        </h3>
        {isPaused && <Chip tone="warn">Paused</Chip>}
        {workflow.status === 'cancelled' && <Chip>{statusText(workflow)}</Chip>}
        <span className="text-muted text-sm">{summary}</span>
        <span className="ml-auto flex items-center gap-1.5">
          <CompareChildren parent={workflow.key} />
          <IconButton icon={Save} label="Save as a file" onClick={() => setDialog('save')} />
          <IconButton icon={Maximize2} label="Larger view" onClick={() => setDialog('large')} />
          <Controls workflow={workflow} />
        </span>
      </div>
      <div className="px-3">
        <ErrorText>{error}</ErrorText>
      </div>
      <Suspense fallback={placeholder}>{steps.length > 0 ? <Graph steps={steps} /> : placeholder}</Suspense>
      <Failures workflow={run} failed={data?.filter(({ state }) => state === 'failed') ?? []} />

      {dialog === 'large' && (
        <Dialog title={workflow.label} description={summary} className="h-[90vh] max-h-none! w-[92vw]" onClose={close}>
          <Suspense>{steps.length > 0 && <Graph steps={steps} large />}</Suspense>
        </Dialog>
      )}
      {dialog === 'save' && <SaveDialog workflow={workflow} onClose={close} />}
      {forking && <ForkChildDialog run={forking} onClose={() => setForking(null)} />}
    </section>
  )
}

/** No agent replies to a workflow that the person started, so its report stands as the answer. */
export function WorkflowAnswer({ run }: { run: RunKey }) {
  const completed = useTree(({ runs }) => runs.get(run)?.status === 'completed' && !runs.get(run)?.forMessage)
  const report = useQuery('reports', completed ? { run } : null, () => false).data?.at(-1)
  if (!report) return null
  return (
    <section aria-label="Answer" className="mt-3">
      <Markdown text={report.answer} />
    </section>
  )
}
