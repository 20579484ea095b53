import type { ReactNode } from 'react'
import type { Status } from '../../../protocol/runs'
import { oneLine, plural } from '../../../protocol/text'
import { prerequisites, type Step, type StepProgress, type StepState } from '../../../protocol/workflows'
import { StatusIcon } from '../../ui/status-icon'

const TONES = {
  plain: 'border-line-strong/60',
  fork: 'border-busy border-dashed',
  added: 'border-accent',
  warn: 'border-warn',
  danger: 'border-danger',
  quiet: 'border-line-strong border-dotted text-muted',
}
export type Tone = keyof typeof TONES

/** Makes the link or button that is a box's name answer to a click anywhere in the box. */
export const COVERING =
  'truncate outline-none after:absolute after:-inset-px after:rounded-card focus-visible:after:outline-2 focus-visible:after:outline-busy'

interface Props {
  tone?: Tone
  selected?: boolean
  /** Its tooltip. */
  title: string
  /** The second line. */
  detail: ReactNode
  children: ReactNode
}

export function StepBox({ tone = 'plain', selected, title, detail, children }: Props) {
  return (
    <div
      title={title}
      className={`group/box relative flex size-full flex-col justify-center rounded-card border pr-1.5 pl-2.5 ${TONES[tone]} ${selected ? 'bg-selected ring-1 ring-line-strong' : 'bg-card has-[a:hover,button:hover]:bg-hover'}`}
    >
      <div className="flex h-[22px] items-center gap-2 font-semibold">{children}</div>
      <div className="truncate text-muted text-sm tabular-nums">{detail}</div>
    </div>
  )
}

const NAME_END = 8

/** Cut in the middle where it does not fit, since names that begin alike differ at their ends. */
export function StepName({ name }: { name: string }) {
  const letters = [...name]
  if (letters.length <= 2 * NAME_END) return <span className="truncate">{name}</span>
  return (
    <span className="flex min-w-0 whitespace-pre">
      <span className="overflow-hidden text-ellipsis">{letters.slice(0, -NAME_END).join('')}</span>
      {letters.slice(-NAME_END).join('')}
    </span>
  )
}

/** How a step is set up, in a few words. */
export function setupText({ agent, fork, forEach, isolation, machine, attempts, model, run, check }: Step): string {
  const parts = [
    forEach && `each of ${forEach}`,
    run === undefined ? (agent ?? (fork ? 'fork' : 'copy')) : 'command',
    attempts && plural(typeof attempts === 'number' ? attempts : attempts.length, 'attempt'),
    machine ? `on ${machine}` : isolation === 'worktree' && 'worktree',
    check && 'checked',
    model,
  ]
  return parts.filter(Boolean).join(' · ')
}

type Steps = Map<string, StepProgress>

function describe({ step, state, error }: StepProgress, all: Steps): string {
  const needed = prerequisites(step).flatMap((id) => all.get(id) ?? [])
  if (error) return `Failed: ${error}`
  if (state === 'completed') return `no items in ${step.forEach}`
  if (state === 'held') {
    const cause = needed.find(({ state }) => state === 'failed' || state === 'held')
    return `Held: ${cause?.step.id} ${cause?.state === 'held' ? 'is held' : 'failed'}`
  }
  const answers = needed.reduce((count, { lines }) => count + Math.max(1, lines.flat().length), 0)
  return answers > 1 && !step.forEach && !step.run ? `reads ${plural(answers, 'answer')}` : setupText(step)
}

const LOOKS: Record<StepState, [Status, Tone]> = {
  pending: ['queued', 'plain'],
  running: ['running', 'plain'],
  completed: ['completed', 'plain'],
  failed: ['failed', 'danger'],
  held: ['paused', 'quiet'],
}

/** A step that has no run: it is still to start, was held back, could not start, or had no items. */
export function IdleBox({ progress, all }: { progress: StepProgress; all: Steps }) {
  const { step, state } = progress
  const [status, tone] = LOOKS[state]
  const detail = describe(progress, all)
  return (
    <StepBox tone={tone} title={`${step.id}: ${detail}\n${oneLine(step.run ?? step.task, 300)}`} detail={detail}>
      <StatusIcon status={status} decorative={state === 'held'} />
      <StepName name={step.label ?? step.id} />
    </StepBox>
  )
}
