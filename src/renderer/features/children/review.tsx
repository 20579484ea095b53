import { useEffect, useRef, useState } from 'react'
import { z } from 'zod'
import type { RunView } from '../../../protocol/api/run-view'
import type { RunKey } from '../../../protocol/ids'
import { stripEscapes } from '../../../protocol/text'
import type { Step } from '../../../protocol/workflows'
import { engine } from '../../client/engine'
import { Chip } from '../../ui/chip'
import { PlainText } from '../../ui/markdown/clipped'
import { FileLink, FolderContext, linkPlaces } from '../../ui/markdown/places'
import { showFailure } from '../../ui/toast'

const findingSchema = z.object({
  path: z.string().optional(),
  line: z.number().optional(),
  severity: z.string().optional(),
  text: z.string(),
})

const reviewSchema = z.strictObject({
  verdict: z.enum(['holds', 'holds_with_caveats', 'does_not_hold']),
  summary: z.string().optional(),
  checks: z
    .array(z.object({ point: z.string().optional(), checked: z.string().optional(), holds: z.boolean().optional() }))
    .default([]),
  findings: z.array(findingSchema).default([]),
})

const planSchema = z.strictObject({
  name: z.string(),
  why: z.string(),
  steps: z.array(
    z.object({
      id: z.string(),
      task: z.string(),
      needs: z.array(z.string()).default([]),
      agent: z.string().optional(),
    }),
  ),
})

export type Review = z.infer<typeof reviewSchema>
export type Plan = z.infer<typeof planSchema>
/** `by` holds the labels of the reviewers who found it. */
export type Finding = z.infer<typeof findingSchema> & { by?: string[] }

/** Results are told apart by shape, so a user's own reviewer or planner is shown as well as the built-in one. */
export const asReview = (result: unknown): Review | undefined => reviewSchema.safeParse(result).data
export const asPlan = (result: unknown): Plan | undefined => planSchema.safeParse(result).data

const SEVERITIES = ['critical', 'high', 'medium', 'low']

function rank({ severity = '' }: Finding): number {
  const index = SEVERITIES.indexOf(severity.toLowerCase())
  return index < 0 ? SEVERITIES.length : index
}

/** The gravest first, then by place. What several reviewers say of one place is listed once, at its gravest. */
export function mergeFindings(reviews: { label: string; review: Review }[]): Finding[] {
  const all = reviews
    .flatMap(({ label, review }) => review.findings.map((finding) => ({ ...finding, label })))
    .sort((a, b) => rank(a) - rank(b) || (a.path ?? '').localeCompare(b.path ?? '') || (a.line ?? 0) - (b.line ?? 0))
  const merged = new Map<string, Finding>()
  for (const { label, ...finding } of all) {
    const key = JSON.stringify([finding.path, finding.line, finding.text.trim().toLowerCase()])
    const known = merged.get(key) ?? finding
    merged.set(key, { ...known, by: [...new Set(merged.get(key)?.by).add(label)] })
  }
  return [...merged.values()]
}

/** The latest reviews of those runs that returned one. Each report is read once. */
export function useReviews(runs: RunView[]): Map<RunKey, Review | undefined> {
  const [reviews, setReviews] = useState(new Map<RunKey, Review | undefined>())
  const read = useRef(new Map<RunKey, number | null>())
  useEffect(() => {
    for (const { key, status, submitsResult, endedAt } of runs) {
      if (status !== 'completed' || !submitsResult || read.current.get(key) === endedAt) continue
      read.current.set(key, endedAt)
      engine
        .call('reports', { run: key })
        .then(
          (reports) => setReviews((known) => new Map(known).set(key, asReview(reports.at(-1)?.result))),
          showFailure,
        )
    }
  }, [runs])
  return reviews
}

const VERDICTS = {
  holds: { tone: 'accent', label: 'Holds' },
  holds_with_caveats: { tone: 'warn', label: 'Holds with caveats' },
  does_not_hold: { tone: 'danger', label: 'Does not hold' },
} as const

export function Verdict({ verdict }: Pick<Review, 'verdict'>) {
  return <Chip tone={VERDICTS[verdict].tone}>{VERDICTS[verdict].label}</Chip>
}

export const SEVERITY_TONES: Record<string, 'danger' | 'warn'> = { critical: 'danger', high: 'danger', medium: 'warn' }

/** Relative paths are taken from `cwd`. */
export function Findings({ findings, cwd }: { findings: Finding[]; cwd: string }) {
  return (
    <FolderContext value={cwd}>
      <ul aria-label="Findings" className="divide-y">
        {findings.map(({ path, line, severity, text, by }) => (
          <li key={`${path}:${line}:${text}`} className="wrap-anywhere flex flex-col gap-1 px-3 py-2">
            <div className="flex flex-wrap items-center gap-x-2 text-sm">
              {severity && <Chip tone={SEVERITY_TONES[severity.toLowerCase()]}>{severity}</Chip>}
              {path && (
                <span className="font-mono">
                  <FileLink path={path} line={line}>
                    {line ? `${path}:${line}` : path}
                  </FileLink>
                </span>
              )}
              {by && <span className="ml-auto text-muted">{by.join(', ')}</span>}
            </div>
            <p className="whitespace-pre-wrap text-[13px]">{linkPlaces(stripEscapes(text))}</p>
          </li>
        ))}
      </ul>
    </FolderContext>
  )
}

export function Steps({ steps }: { steps: Pick<Step, 'id' | 'task' | 'needs' | 'agent'>[] }) {
  return (
    <ol className="card divide-y">
      {steps.map(({ id, task, needs = [], agent }) => (
        <li key={id} className="flex flex-col gap-1 px-3 py-2">
          <div className="wrap-anywhere flex flex-wrap items-center gap-x-2">
            <span className="font-medium">{id}</span>
            {agent && <Chip>{agent}</Chip>}
            {needs.length > 0 && <span className="ml-auto text-muted text-sm">after {needs.join(', ')}</span>}
          </div>
          <PlainText text={task} className="text-[13px] text-muted" />
        </li>
      ))}
    </ol>
  )
}
