import type { Agent } from '../../../protocol/agents'
import type { Action, RuleSet } from '../../../protocol/permissions'
import { isRecord } from '../../../system/documents'
import { toolName, withoutEditAliases } from '../rules/tool-names'
import { asSwitch, type Fields, itemsOf, quoted } from './fields'

export interface ToolChoice extends Pick<Agent, 'tools' | 'withTools' | 'withoutTools'> {
  /** What entries such as `Bash(git diff *)` come to. */
  rules: Rule[]
}

/** One entry of a list. `scope` is what stood in brackets. */
interface Entry {
  written: string
  tool: string | undefined
  scope: string | undefined
}

const EVERYTHING = /^(?:\*|all|all tools|inherit|default)$/i

/** Reads `tools` and `disallowedTools`. A list never grows because a name is unknown. */
export function readTools(fields: Fields): ToolChoice {
  const { lists, switches, denied } = sortTools(fields.raw('tools') ?? '*')
  const switched = fromSwitches(switches, fields.warnings)
  const choice = lists.length ? fromList(lists.flat(), fields.warnings) : switched
  if (lists.length) {
    choice.tools?.push(...(switched.tools ?? switched.withTools))
    choice.withoutTools.push(...switched.withoutTools)
  }
  for (const { tool, scope } of entriesOf([denied, fields.raw('disallowedTools') ?? []].flat())) {
    if (!tool) continue
    if (scope) choice.rules.push(...scopeRules(tool, scope, 'deny'))
    else choice.withoutTools.push(tool)
  }
  const kept = (tool: string) => !choice.withoutTools.includes(tool)
  return {
    tools: choice.tools && [...new Set(choice.tools)].filter(kept),
    withTools: [...new Set(choice.withTools)].filter(kept),
    withoutTools: [...new Set(choice.withoutTools)],
    rules: choice.rules,
  }
}

function fromList(written: unknown, warnings: string[]): ToolChoice {
  const entries = entriesOf(EVERYTHING.test(String(written)) ? '*' : written).filter(
    (entry) => entry.written.toLowerCase() !== 'none',
  )
  const tools = entries.flatMap((entry) => entry.tool ?? [])
  const unknown = entries.flatMap((entry) => (entry.tool ? [] : entry.written))
  warnOfUnknown(unknown, warnings)
  if (unknown.length > 0 && tools.length === 0) warnings.push('None of its tools exists here, so it has no tools.')
  if (tools.includes('*')) return { withTools: tools.filter((tool) => tool !== '*'), withoutTools: [], rules: [] }

  const rules = [...new Set(tools)].flatMap((tool): Rule[] => {
    const scopes = entries.filter((entry) => entry.tool === tool).map((entry) => entry.scope)
    if (!scopes.every((scope) => scope !== undefined)) return []
    return [{ tool, pattern: '*', action: 'deny' }, ...scopes.flatMap((scope) => scopeRules(tool, scope, 'allow'))]
  })
  return { tools, withTools: [], withoutTools: [], rules }
}

function fromSwitches(switches: Record<string, unknown>, warnings: string[]): ToolChoice {
  const [on, off, unknown]: [string[], string[], string[]] = [[], [], []]
  for (const [written, value] of withoutEditAliases(Object.entries(switches), ([name]) => name)) {
    const tool = toolName(written)
    const isOn = actionOf(value) !== 'deny'
    if (tool) (isOn ? on : off).push(...(tool === 'edit' ? ['edit', 'write'] : [tool]))
    else if (isOn) unknown.push(written)
  }
  warnOfUnknown(unknown, warnings)
  const [named, withoutTools] = [on.filter((tool) => tool !== '*'), off.filter((tool) => tool !== '*')]
  if (off.includes('*')) return { tools: named, withTools: [], withoutTools, rules: [] }
  return { withTools: named, withoutTools, rules: [] }
}

function entriesOf(list: unknown): Entry[] {
  return itemsOf(list).map((item) => {
    const [written = item, scope] = item.split(/[()]/)
    return { written, tool: toolName(written), scope: scope?.trim() || undefined }
  })
}

function scopeRules(tool: string, scope: string, action: Rule['action']): Rule[] {
  return scopePatterns(tool, scope).map((pattern) => ({ tool, pattern, action }))
}

function scopePatterns(tool: string, scope: string): string[] {
  if (tool === 'subagent') return scope.split(/\s*,\s*/)
  if (scope.startsWith('domain:')) {
    const host = scope.slice('domain:'.length)
    return ['http', 'https'].flatMap((scheme) => [`${scheme}://${host}`, `${scheme}://${host}/*`])
  }
  if (tool !== 'bash') return [scope.replace(/^\.\//, '')]
  return scope.split(/\s*,\s*/).flatMap((command) => {
    const prefix = /^(.+)[: ]\*$/.exec(command)?.[1]
    return prefix ? [prefix, `${prefix} *`] : [command]
  })
}

function warnOfUnknown(names: string[], warnings: string[]): void {
  if (names.length > 0) warnings.push(`Tools that Offshoot does not have are left out: ${names.join(', ')}.`)
}

/** What a `tools` value says, whichever shape it was written in. */
interface SortedTools {
  /** Lists of names. Empty if it gives none, and so starts from the default tools. */
  lists: unknown[]
  switches: Record<string, unknown>
  denied: unknown[]
}

const DENYING = /^(?:den[iy]|disallow|disable|forbid|restrict|exclude|block|prohibit|never|not?[-_ ])/i

/** Reads lists, switches, groups such as `{required: [Read], denied: [Bash]}`, and names with a remark each. */
function sortTools(written: unknown): SortedTools {
  const sorted: SortedTools = { lists: [], switches: {}, denied: [] }
  if (isRecord(written)) sortMap(written, sorted)
  else {
    const items = [written].flat()
    sorted.denied = items.filter(isSwitchedOff)
    const listed = items.filter((item) => !isSwitchedOff(item))
    if (listed.length || !items.length) sorted.lists.push(listed)
  }
  return sorted
}

function sortMap(map: Record<string, unknown>, sorted: SortedTools): void {
  const hasSwitches = Object.values(map).some(actionOf)
  for (const [key, value] of Object.entries(map)) {
    if (actionOf(value)) sorted.switches[key] = value
    else if (toolName(key)) {
      const isRemark = !hasSwitches && (value === null || (typeof value === 'string' && value.includes(' ')))
      if (isRemark) sorted.lists.push(key)
      else sorted.switches[key] = false
    } else if (DENYING.test(key)) sorted.denied.push(...(isRecord(value) ? Object.keys(value) : [value].flat()))
    else if (isRecord(value)) sortMap(value, sorted)
    else if (!hasSwitches || itemsOf(value).some(toolName)) sorted.lists.push(value ?? key)
  }
}

/** As in `- bash: false`, or `- name: Bash` with `enabled: false`. */
function isSwitchedOff(item: unknown): boolean {
  return isRecord(item) && (asSwitch(item.enabled) === false || actionOf(Object.values(item)[0]) === 'deny')
}

export interface Rule {
  tool: string
  pattern: string
  action: Action
}

interface UncheckedRule {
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

function writtenRules(value: unknown): UncheckedRule[] {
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
  const word = String(value).trim().toLowerCase()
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
