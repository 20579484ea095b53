import { type Action, listRules, type WrittenRule as Rule, type RuleSet } from '../../../protocol/permissions'

/** A change to a rule set, as narrow as it can be so that the comments around it survive. No value removes the key. */
export interface RuleEdit {
  path: string[]
  value?: Action | RuleSet
}

export function changeAction(rule: Rule, action: Action): RuleEdit {
  return { path: rule.pattern === null ? [rule.tool] : [rule.tool, rule.pattern], value: action }
}

export function removeRule(rules: RuleSet, { tool, pattern }: Rule): RuleEdit {
  const others = listRules(rules).some((rule) => rule.tool === tool && rule.pattern !== pattern)
  return { path: others && pattern !== null ? [tool, pattern] : [tool] }
}

function swap<Value>(record: Record<string, Value>, a: string, b: string): Record<string, Value> {
  const entries = Object.entries(record)
  const [first, second] = entries.filter(([key]) => key === a || key === b)
  if (!first || !second) return record
  return Object.fromEntries(entries.map((entry) => (entry === first ? second : entry === second ? first : entry)))
}

/** Swaps two neighbours. The file keeps a tool's rules together, so past another tool's they all move as one. */
export function swapRules(rules: RuleSet, a: Rule, b: Rule): RuleEdit {
  const entry = rules[a.tool]
  return a.tool === b.tool && typeof entry === 'object'
    ? { path: [a.tool], value: swap(entry, a.pattern ?? '*', b.pattern ?? '*') }
    : { path: [], value: swap(rules, a.tool, b.tool) }
}
