import { Check, Minus, X } from 'lucide-react'
import { plural } from '../../../../protocol/text'
import { asPlan, asReview, type Plan, type Review } from '../../../features/children/results'
import { Findings, Verdict } from '../../../features/children/review'
import { Steps } from '../../../features/children/steps'
import { PlainText } from '../../../ui/markdown/clipped'
import { CodeBlock } from '../../../ui/markdown/code-block'
import { Markdown } from '../../../ui/markdown/markdown'
import { Section } from '../../../ui/section'

/** What a run passed to `submit`, drawn for what it is. */
export function Result({ result, cwd }: { result: unknown; cwd: string }) {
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
