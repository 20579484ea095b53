import { type Action, type Grant, STRICTNESS } from '../../protocol/permissions'
import { covers } from '../config/rules/tool-names'
import type { Policy } from './policy'

export interface Rule {
  set: string
  name: string
  pattern: string
  action: Action
}

/** Is told the rule's action, so that `allow` can match only what is certain, and the others every spelling. */
export type Matcher = (pattern: string, action: Action) => boolean

type NamedSet = Policy['sets'][number]

/** The set's rules about a tool, in order. */
export function rulesFor(set: NamedSet, tool: string): Rule[] {
  return Object.entries(set.rules)
    .filter(([name]) => covers(name, tool))
    .flatMap(([name, value]) =>
      Object.entries(typeof value === 'string' ? { '*': value } : value).map(([pattern, action]) => ({
        set: set.name,
        name,
        pattern,
        action,
      })),
    )
}

/** Each set answers with its last match, and the strictest answer wins. Undefined if they all abstain. */
export function evaluate(sets: NamedSet[], tool: string, matches: Matcher): Rule | undefined {
  let strictest: Rule | undefined
  for (const set of sets) {
    const rule = rulesFor(set, tool).findLast(({ pattern, action }) => matches(pattern, action))
    if (!rule || (rule.action === 'allow' && !set.mayAllow)) continue
    if (!strictest || STRICTNESS[rule.action] > STRICTNESS[strictest.action]) strictest = rule
  }
  return strictest
}

/** The strictest rule that some use of the tool could meet: the answer when it is not known what the tool is used on. */
export function worstCase(sets: NamedSet[], tool: string): Rule | undefined {
  return evaluateWorst(sets, tool, 'deny') ?? evaluateWorst(sets, tool, 'ask')
}

function evaluateWorst(sets: NamedSet[], tool: string, worst: Action): Rule | undefined {
  const rule = evaluate(sets, tool, (pattern, action) => action === worst || pattern === '*')
  return rule?.action === worst ? rule : undefined
}

/** As in: the rule "bash": {"rm *": "deny"} in your config. */
export function describeRule({ set, name, pattern, action }: Rule): string {
  return `the rule "${name}": ${pattern === '*' ? `"${action}"` : `{"${pattern}": "${action}"}`} in ${set}`
}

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
