import type { Action, RuleSet } from '../../../protocol/permissions'
import { isRecord } from '../../../system/documents'
import { toolName, withoutEditAliases } from '../rules/tool-names'
import { asSwitch, quoted } from './fields'

export interface Rule {
  tool: string
  pattern: string
  action: Action
}

interface WrittenRule {
  tool: string
  pattern: string
  action: unknown
}

/** Reads a `permission` map or a list of `{action, resource, effect}`. What cannot be read denies, for it may have meant to. */
export function readRules(value: unknown, warnings: string[]): Rule[] {
  if (value === undefined || value === '[]') return []
  return withoutEditAliases(writtenRules(value), (rule) => rule.tool).map(({ tool, pattern, action: written }) => {
    const action = actionOf(written)
    if (!action) warnings.push(`The rule for "${tool}" denies, because ${quoted(written)} is not allow, ask or deny.`)
    return { tool: toolName(tool) ?? tool, pattern, action: action ?? 'deny' }
  })
}

function writtenRules(value: unknown): WrittenRule[] {
  if (Array.isArray(value)) {
    return value.map((rule) =>
      isRecord(rule)
        ? { tool: String(rule.action ?? '*'), pattern: String(rule.resource ?? '*'), action: rule.effect ?? rule }
        : { tool: '*', pattern: '*', action: [rule] },
    )
  }
  return Object.entries(isRecord(value) ? value : { '*': value }).flatMap(([tool, rule]) =>
    Object.entries(isRecord(rule) ? rule : { '*': rule }).map(([pattern, action]) => ({ tool, pattern, action })),
  )
}

export function actionOf(value: unknown): Action | undefined {
  if (typeof value === 'object') return undefined
  const word = String(value).toLowerCase()
  if (word === 'allow' || word === 'ask' || word === 'deny') return word
  const on = asSwitch(value)
  if (on === undefined) return undefined
  return on ? 'allow' : 'deny'
}

/**
 * Groups an ordered list by tool so that the same rule still matches last: `*` comes first, and a rule for `*` is
 * repeated under each tool that was named before it.
 */
export function toRuleSet(rules: Rule[]): RuleSet {
  const byTool = new Map([['*', new Map<string, Action>()]])
  for (const { tool, pattern, action } of rules) {
    const own = byTool.get(tool) ?? new Map<string, Action>()
    byTool.set(tool, own)
    for (const patterns of tool === '*' ? byTool.values() : [own]) {
      if (pattern === '*') patterns.clear()
      patterns.delete(pattern)
      patterns.set(pattern, action)
    }
  }
  return Object.fromEntries(
    [...byTool]
      .filter(([, patterns]) => patterns.size > 0)
      .map(([tool, patterns]) => [tool, (patterns.size === 1 && patterns.get('*')) || Object.fromEntries(patterns)]),
  )
}
