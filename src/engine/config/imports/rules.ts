import { join, relative } from 'node:path'
import type { Action } from '../../../protocol/permissions'
import { isWithin, slashed } from '../../../system/paths'
import { type Rule, readRules } from '../agents/rights'
import { RULE_SUBJECTS, toolName } from '../rules/tool-names'

/** `root` is what a leading `/` stands for. `project` is given for a project's file, and may lie below it. */
export interface Anchor {
  root: string
  project?: string
}

const PATH_TOOLS = ['read', 'write', 'edit', 'ls', 'find', 'grep']
const PARAMETER = /^(model|isolation|run_in_background|timeout|description|dangerouslyDisableSandbox)\s*:/
const NO_SUCH_TOOL = 'Offshoot has no such tool'

/** Our rules for one of Claude Code's, such as `Read(./private/**)`, or else the reason why there are none. */
export function claudeRules(written: string, action: Action, anchor: Anchor): Rule[] | string {
  const [, name, given = ''] = /^\s*([^()\s]+)\s*(?:\((.*)\))?\s*$/s.exec(written) ?? []
  if (!name) return 'it is not of the form Tool or Tool(pattern)'
  const tool = toolName(name)
  if (!tool) return NO_SUCH_TOOL
  if (name.toLowerCase() === 'powershell' && action === 'allow') return 'commands run in bash here'
  const scope = given.trim()
  const rules = (patterns: string[], tools = [tool]) =>
    tools.flatMap((one) => [...new Set(patterns)].map((pattern) => ({ tool: one, pattern, action })))
  if (!scope || scope === '*') return rules(['*'])
  if (PARAMETER.test(scope)) return 'rules here do not look at parameters'
  if (tool === 'fetch')
    return rules([/^domain:/i.test(scope) ? `*://${scope.slice('domain:'.length).trim()}/*` : scope])
  if (!PATH_TOOLS.includes(tool)) return rules(withBareCommand(scope.replace(/:\*$/, ' *')))
  if (scope.startsWith('!')) return 'a rule cannot make an exception to another'
  if (action === 'allow' && /[[{]/.test(scope)) return 'patterns here have only * and ?'
  const patterns = pathPatterns(scope.replace(/\[[^\]]*\]/g, '?').replace(/\{[^}]*\}/g, '*'), action, anchor)
  // An edit gives away what the file holds.
  return rules(patterns, tool === 'read' && action === 'deny' ? ['read', 'edit'] : [tool])
}

/** In both programs `git *` also matches a bare `git`. */
function withBareCommand(pattern: string): string[] {
  return pattern.endsWith(' *') ? [pattern.slice(0, -2), pattern] : [pattern]
}

function pathPatterns(scope: string, action: Action, { root, project }: Anchor): string[] {
  if (scope.startsWith('//')) return [scope.slice(1)]
  if (scope.startsWith('~')) return [scope]
  const absolute = slashed(join(root, scope))
  if (action === 'allow') return [scope.startsWith('/') ? absolute : scope]
  // People often mean an absolute path by one slash. To take it both ways only tightens.
  const anyDepth = /^[^./*][^/]*\/\*\*$/.test(scope) ? [`**/${scope}`] : []
  // The relative spelling also holds in a worktree.
  const inProject = project && isWithin(project, absolute) ? [`./${slashed(relative(project, absolute))}`] : []
  return [...anyDepth, ...(project || scope.startsWith('/') ? [absolute] : []), ...inProject, scope]
}

/** OpenCode's `tools`, `permission` and `permissions`, in order: as here, the last match wins. */
export function openCodeRules(config: Record<string, unknown>, skip: (rule: string, reason: string) => void): Rule[] {
  const faults: string[] = []
  const rules = ['tools', 'permission', 'permissions'].flatMap((key) => readRules(config[key], faults))
  for (const fault of faults) skip('an action as written', fault.replace(/\.$/, ''))
  return rules.flatMap((rule) => {
    if (rule.tool === 'bash') return withBareCommand(rule.pattern).map((pattern) => ({ ...rule, pattern }))
    if (toolName(rule.tool) || RULE_SUBJECTS.includes(rule.tool)) return rule
    // It writes a server's tool as `server_tool`.
    if (rule.tool.includes('_') && rule.tool !== 'doom_loop')
      return { ...rule, tool: `mcp__${rule.tool.replaceAll('_', '_*')}` }
    skip(`the rule for "${rule.tool}"`, NO_SUCH_TOOL)
    return []
  })
}
