import { Check, Clock, History, TriangleAlert, X } from 'lucide-react'
import type { RunView } from '../../../protocol/api/run-view'
import { type CheckVerdict, describeCheck } from '../../../protocol/checks'
import { isLive } from '../../../protocol/runs'
import { Chip } from '../../ui/chip'
import { CodeBlock } from '../../ui/markdown/code-block'
import { Section } from '../../ui/section'

const TONES = { pending: 'neutral', running: 'neutral', passed: 'accent', failed: 'danger', outdated: 'warn' } as const
const ICONS = { pending: Clock, running: Clock, passed: Check, failed: X, outdated: History }

interface Props {
  check: CheckVerdict
  live?: boolean
  /** Where room is short, a flag is only its icon. */
  inRow?: boolean
}

export function VerdictChip({ check, live, prefix }: Props & { prefix?: string }) {
  return (
    <Chip tone={TONES[check.state]} title={check.command} className="relative">
      {prefix}
      {describeCheck(check, live)}
    </Chip>
  )
}

export function FlagChips({ check, inRow }: Props) {
  return check.flags.map(({ text, paths }) => (
    <Chip key={text} tone="warn" title={[text, ...paths].join('\n')} className="relative">
      <TriangleAlert size={11} aria-hidden />
      <span className={inRow ? '@max-xl:sr-only' : undefined}>{text}</span>
    </Chip>
  ))
}

function Chips(props: Props) {
  return (
    <>
      <VerdictChip {...props} prefix="check " />
      <FlagChips {...props} />
    </>
  )
}

/** The engine's verdict on a run's work, if it has a check. */
export function CheckChips({ run }: { run: RunView }) {
  return run.check && <Chips check={run.check} live={isLive(run)} inRow />
}

/** The same in a header, whose buttons come first: where room is short, the verdict is only an icon. */
export function HeaderCheckChips({ run }: { run: RunView }) {
  const { check } = run
  if (!check) return null
  const Icon = ICONS[check.state]
  const verdict = `check ${describeCheck(check, isLive(run))}`
  return (
    <>
      <Chip tone={TONES[check.state]} title={`${verdict}\n${check.command}`} className="relative">
        <Icon size={11} aria-hidden className="@xl:hidden" />
        <span className="@max-xl:sr-only">{verdict}</span>
      </Chip>
      <span className={run.branch ? 'not-phone:@max-md:hidden contents' : 'contents'}>
        <FlagChips check={check} inRow />
      </span>
    </>
  )
}

export function CheckSection({ check }: { check: CheckVerdict }) {
  return (
    <Section title="Check">
      <div className="flex flex-wrap gap-1.5">
        <Chips check={check} />
      </div>
      {check.state === 'outdated' && (
        <p className="text-muted text-sm">
          Its files changed after this check. Send it a message to have them checked again.
        </p>
      )}
      <CodeBlock code={`$ ${check.command}\n${check.output}`.trimEnd()} language="text" />
    </Section>
  )
}
