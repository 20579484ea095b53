import type { ReactNode } from 'react'
import type { Step } from '../../../protocol/workflows'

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

/** How a step is set up, in a few words. */
export function setupText({ agent, fork, forEach, isolation, model }: Step): string {
  const parts = [
    forEach && `each of ${forEach}`,
    agent ?? (fork ? 'fork' : 'copy'),
    isolation === 'worktree' && 'worktree',
    model,
  ]
  return parts.filter(Boolean).join(' · ')
}
