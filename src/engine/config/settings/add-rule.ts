import { Refusal } from '../../../protocol/errors'
import { listRules, type RuleSet, STRICTNESS, type WrittenRule } from '../../../protocol/permissions'
import { toolNameFaults } from '../agents/config-faults'
import { coversName, impossibleName } from '../rules/dead-rules'
import { isLiteral } from '../rules/wildcard'
import type { SettingEdit } from './config-edit'

/**
 * The edits that add a rule so that it takes effect. The last match wins, but the file keeps a tool's rules together, so they
 * may have to move past a broader name such as `*`. That never lets an older rule allow more than it did.
 */
export function editsToAdd(rules: RuleSet, rule: WrittenRule): SettingEdit[] {
  const { tool, pattern, action } = rule
  const slip = toolNameFaults(tool, [])[0]?.message
  const impossible = impossibleName(tool)
  if (slip || impossible) throw new Refusal(slip ?? `This rule would never match: ${impossible}.`)

  const names = Object.keys(rules)
  const after = (name: string) => (names.includes(name) ? names.slice(names.indexOf(name) + 1) : [])
  const broader = after(tool).filter((name) => coversName(name, tool))
  const narrower = after(tool).filter(
    (name) => !broader.includes(name) && (coversName(tool, name) || (!isLiteral(tool) && !isLiteral(name))),
  )

  const edits: SettingEdit[] = []
  const entries = new Map(Object.entries(rules))
  function append(name: string, { pattern, action }: WrittenRule, last = true): void {
    const entry = entries.get(name)
    const path = ['permission', name]
    if (typeof entry === 'object') edits.push({ path: [...path, pattern ?? '*'], value: action, last })
    else {
      const value = pattern === null ? action : { ...(entry && { '*': entry }), [pattern]: action }
      entries.set(name, value)
      edits.push({ path, value })
    }
  }

  const all = listRules(rules)
  for (const name of broader.length ? [tool, ...narrower] : []) {
    edits.push({ path: ['permission', name], last: true })
    const passed = all.filter((other) => broader.includes(other.tool) && after(name).includes(other.tool))
    const loosens = (own: WrittenRule) => passed.some((other) => STRICTNESS[other.action] > STRICTNESS[own.action])
    if (all.some((own) => own.tool === name && loosens(own))) for (const other of passed) append(name, other)
  }
  // A rule for the whole tool is its default, to which the patterns after it stay exceptions.
  const isDefault = (pattern ?? '*') === '*'
  append(tool, rule, !isDefault)
  if (!isDefault && action !== 'allow') for (const name of narrower) if (coversName(tool, name)) append(name, rule)
  return edits
}
