import type { DeadRule, WrittenRule } from '../../../protocol/permissions'
import { showInvisible } from '../../../protocol/text'
import { isLiteral, literalHead, wildcard } from '../../../system/wildcard'
import { covers, RULE_SUBJECTS, toolName } from './tool-names'

/** The names under these belong to other programs, so they cannot be known here. */
const FOREIGN_PREFIXES = ['mcp__', 'acp__']
const PATH_TOOLS = ['read', 'edit', 'write', 'external_directory']

/** Whether rules under `name` speak about everything that those under `other` do. */
export function coversName(name: string, other: string): boolean {
  return covers(name, toolName(other) ?? other)
}

/** Why no call can ever meet a rule under this name. Undefined if one can. */
export function impossibleName(name: string): string | undefined {
  const key = (toolName(name) ?? name).toLowerCase()
  const head = literalHead(key)
  if (/^acp__(?!.*(?:__|\*))/.test(key)) return `an external agent's actions are named "${name}__*"`
  if (FOREIGN_PREFIXES.some((prefix) => head.startsWith(prefix))) return undefined
  if (/\s/.test(key)) return `"${name}" is not a tool. A command goes in the pattern, under the tool "bash"`
  const mayBeForeign = !isLiteral(key) && FOREIGN_PREFIXES.some((prefix) => prefix.startsWith(head))
  if (mayBeForeign || RULE_SUBJECTS.some((subject) => covers(name, subject))) return undefined
  return `there is no tool "${name}". If it is a command, it goes in the pattern, under the tool "bash"`
}

/** The ways in which the judge reads a pattern: `git *` takes in `git`, and a folder all that is in it. */
function readings({ pattern }: WrittenRule, about: string): string[] {
  const written = pattern ?? '*'
  const name = (toolName(about) ?? about).toLowerCase()
  if (PATH_TOOLS.includes(name)) return [written, `${written.replace(/\/$/, '')}/*`]
  if (name !== 'bash' && name !== 'unsandboxed') return [written]
  const command = /^(.*\S)(?: | ?:)\*$/.exec(written)?.[1]
  return command ? [written, command, `${command} *`] : [written]
}

/** Whether `later` matches all that `rule` does. Where that is not certain, it does not. */
function shadows(later: WrittenRule, rule: WrittenRule): boolean {
  // A `?` stands for one character, and so cannot take in a `*`.
  const takesIn = (pattern: string, text: string) =>
    pattern === text || (!(pattern.includes('?') && text.includes('*')) && wildcard(pattern, text))
  return (
    coversName(later.tool, rule.tool) &&
    readings(later, rule.tool).some((pattern) => takesIn(pattern, rule.pattern ?? '*'))
  )
}

const spell = ({ tool, pattern, action }: WrittenRule) =>
  `"${tool}": ${(pattern ?? '*') === '*' ? `"${action}"` : `{"${pattern}": "${action}"}`}`

/** The rules of one set that can never decide anything. In a set that only tightens, an `allow` is merely an exception. */
export function deadRules(rules: WrittenRule[], { onlyTightens = false } = {}): DeadRule[] {
  const reasonFor = (rule: WrittenRule, index: number) => {
    const impossible = impossibleName(rule.tool)
    if (impossible) return impossible
    const winner = rules.findLast((later, at) => at > index && shadows(later, rule))
    if (winner && winner.action !== rule.action)
      return `it is shadowed by the later rule ${spell(winner)}, and the last match wins. Put it after that one`
    const isExcepted = ({ tool, action }: WrittenRule, at: number) =>
      at < index && action !== 'allow' && (coversName(tool, rule.tool) || coversName(rule.tool, tool))
    if (onlyTightens && rule.action === 'allow' && !rules.some(isExcepted))
      return "a project's rules can only tighten yours. Put it in your own config"
    return undefined
  }
  return rules.flatMap((rule, index) => {
    const reason = reasonFor(rule, index)
    return reason ? { ...rule, reason: showInvisible(reason) } : []
  })
}

export function describeDeadRule(rule: DeadRule): string {
  return `The rule ${showInvisible(spell(rule))} has no effect: ${rule.reason}.`
}
