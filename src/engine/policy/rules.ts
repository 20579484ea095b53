import type { Action } from '../../protocol/permissions'
import { STRICTNESS } from '../../protocol/permissions'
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
