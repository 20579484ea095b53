import type { Action, Grant } from '../../protocol/permissions'
import type { Policy } from './policy'
import { describeRule, evaluate, type Matcher, type Rule } from './rules'

/** The answer on one aspect of an access. */
export interface Finding {
  action: Action
  why: string
  /** For `ask`: what would turn it into `allow`. Empty if nothing should. */
  grants: Grant[]
  /** The rule that decided, if one did. */
  rule?: Rule
}

export const allow = (why: string): Finding => ({ action: 'allow', why, grants: [] })
export const ask = (why: string, grants: Grant[] = []): Finding => ({ action: 'ask', why, grants })
export const deny = (why: string): Finding => ({ action: 'deny', why, grants: [] })

export const ALLOWED_BY_MODE = allow('The mode allows this.')

export function refuseChange(what: string): Finding {
  return deny(`This session is read-only, so ${what}.`)
}

export interface Query {
  tool: string
  /** What is judged, as a refusal names it. */
  subject: string
  matches: Matcher
  /** What to offer if a rule asks. */
  offer: Grant[]
}

export function isGranted(policy: Policy, tool: string, matches: Matcher): boolean {
  // Unlike a rule's name, a grant's is no pattern: `mcp__a__Drop` is another tool than `mcp__a__drop`.
  const isFor = (grant: Grant) => grant.tool === tool || (grant.tool === 'edit' && tool === 'write')
  return policy.grants.some((grant) => !grant.exact && isFor(grant) && matches(grant.pattern, 'allow'))
}

/** What rules and grants say. Undefined leaves it to the mode. */
export function consult(policy: Policy, { tool, subject, matches, offer }: Query): Finding | undefined {
  const rule = evaluate(policy.sets, tool, matches)
  if (rule?.action === 'deny') return { ...deny(`${subject} is denied by ${describeRule(rule)}.`), rule }
  if (isGranted(policy, tool, matches)) return allow('You allowed this earlier.')
  if (rule?.action === 'ask') return { ...ask(`${subject} needs approval under ${describeRule(rule)}.`, offer), rule }
  return rule && { ...allow(`Allowed by ${describeRule(rule)}.`), rule }
}

/** The first refusal, else the first question. It offers grants only if together they would settle every question. */
export function strictest(findings: (Finding | undefined)[]): Finding {
  const given = findings.filter((finding) => finding !== undefined)
  const refusal = given.find(({ action }) => action === 'deny')
  if (refusal) return refusal
  const questions = given.filter(({ action }) => action === 'ask')
  if (!questions[0]) return given[0] ?? ALLOWED_BY_MODE
  const onlyOnce = questions.find(({ grants }) => grants.length === 0)
  if (onlyOnce) return onlyOnce
  const grants = questions.flatMap((question) => question.grants)
  return ask(questions[0].why, [...new Map(grants.map((grant) => [`${grant.tool} ${grant.pattern}`, grant])).values()])
}
