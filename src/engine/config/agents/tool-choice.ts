import type { Agent } from '../../../protocol/agents'
import { toolName, withoutEditAliases } from '../rules/tool-names'
import { type Fields, itemsOf } from './fields'
import { actionOf, type Rule } from './rules'
import { sortTools } from './tool-shapes'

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
