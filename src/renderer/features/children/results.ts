import { z } from 'zod'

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
