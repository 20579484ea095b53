import { Check, FileClock, Minus, X } from 'lucide-react'
import type { RunView } from '../../../../protocol/api/run-view'
import { formatCost, formatDuration } from '../../../../protocol/format'
import { treeOf } from '../../../../protocol/ids'
import type { Report } from '../../../../protocol/runs'
import { plural } from '../../../../protocol/text'
import { useQuery } from '../../../client/use-query'
import { asPlan, asReview, Findings, type Plan, type Review, Steps, Verdict } from '../../../features/children/review'
import { CheckSection } from '../../../features/runs/check'
import { PlainText } from '../../../ui/markdown/clipped'
import { CodeBlock } from '../../../ui/markdown/code-block'
import { CopyButton } from '../../../ui/markdown/copy-button'
import { Markdown } from '../../../ui/markdown/markdown'
import { FolderContext } from '../../../ui/markdown/places'
import { EmptyState, ErrorText } from '../../../ui/page'
import { Facts, Section, TabBody } from '../../../ui/section'
import { STATUS_LABELS, StatusIcon } from '../../../ui/status-icon'

/** What a run passed to `submit`, drawn for what it is. */
function Result({ result, cwd }: { result: unknown; cwd: string }) {
  const review = asReview(result)
  if (review) return <ReviewResult review={review} cwd={cwd} />
  const plan = asPlan(result)
  return plan ? <PlanResult plan={plan} /> : <CodeBlock code={JSON.stringify(result, null, 2)} language="json" />
}

function CheckMark({ holds }: { holds: boolean | undefined }) {
  const [Icon, label, color] =
    holds === undefined
      ? [Minus, 'Not judged', 'text-muted']
      : holds
        ? [Check, 'Holds', 'text-accent']
        : [X, 'Does not hold', 'text-danger']
  return <Icon size={14} role="img" aria-label={label} className={`mt-[3px] shrink-0 ${color}`} />
}

function ReviewResult({ review: { verdict, summary, checks, findings }, cwd }: { review: Review; cwd: string }) {
  return (
    <>
      <Section title="Verdict">
        <div>
          <Verdict verdict={verdict} />
        </div>
        {summary && <Markdown text={summary} />}
      </Section>
      {checks.length > 0 && (
        <Section title="What was checked">
          <ul className="card divide-y">
            {checks.map(({ point = '', checked = '', holds }) => (
              <li key={point + checked} className="flex gap-2 px-3 py-2">
                <CheckMark holds={holds} />
                <div className="min-w-0">
                  <PlainText text={point} className="text-[13px]" />
                  <PlainText text={checked} className="text-muted text-sm" />
                </div>
              </li>
            ))}
          </ul>
        </Section>
      )}
      {findings.length > 0 && (
        <Section title={plural(findings.length, 'finding')}>
          <div className="card">
            <Findings findings={findings} cwd={cwd} />
          </div>
        </Section>
      )}
    </>
  )
}

function PlanResult({ plan: { name, why, steps } }: { plan: Plan }) {
  return (
    <>
      <Section title="Plan">
        <PlainText text={name} className="font-semibold" />
        <Markdown text={why} />
      </Section>
      <Section title={plural(steps.length, 'step')}>
        <Steps steps={steps} />
      </Section>
    </>
  )
}

/** Every report that the run has made, the latest first. */
export function ReportTab({ run }: { run: RunView }) {
  const { data, error } = useQuery('reports', { run: run.key }, ({ trees }) => trees.includes(treeOf(run.key)), {
    throttleMs: 300,
  })
  if (data?.length === 0) {
    return (
      <EmptyState icon={FileClock} title="No report yet">
        It hands one to its parent when it finishes.
      </EmptyState>
    )
  }
  return (
    <TabBody>
      <ErrorText>{error}</ErrorText>
      <FolderContext value={run.cwd}>
        {data
          ?.map((report, index) => (
            <ReportView key={index} report={report} cwd={run.cwd} number={data.length > 1 ? index + 1 : null} />
          ))
          .reverse()}
      </FolderContext>
    </TabBody>
  )
}

function ReportView({ report, cwd, number }: { report: Report; cwd: string; number: number | null }) {
  const { status, reason, answer, result } = report
  const line = [
    number && `Report ${number}`,
    STATUS_LABELS[status],
    formatDuration(report.durationMs),
    plural(report.turns, 'turn'),
    formatCost(report.spend),
  ]
  const tools = Object.entries(report.tools).map(([name, count]) => `${name} ×${count}`)
  return (
    <article className="flex flex-col gap-3 not-first:border-t not-first:pt-3">
      <div className="-mb-1 flex items-center gap-2 text-muted text-sm">
        <StatusIcon status={status} decorative />
        <span className="flex-1">{line.filter(Boolean).join(' · ')}</span>
        <CopyButton text={result === undefined ? answer : JSON.stringify(result, null, 2)} label="Copy report" />
      </div>
      {reason && <PlainText text={reason} className={status === 'failed' ? 'text-danger' : 'text-warn'} />}
      {result === undefined ? <Markdown text={answer} /> : <Result result={result} cwd={cwd} />}
      {report.check && <CheckSection check={report.check} />}
      <Facts
        facts={{ 'You said': report.personSaid.join('\n'), Used: tools.join(', '), Changed: report.files.join('\n') }}
      />
    </article>
  )
}
