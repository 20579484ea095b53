import { isRecord } from '../../../system/documents'
import { intendedTool, toolName } from '../rules/tool-names'
import { define } from './definition'
import { fieldOf, intendedField, itemsOf, RIGHTS } from './fields'
import { actionOf } from './rights'
import { configEntries } from './sources'

type Path = (string | number)[]

/** What is wrong at a place in a config file. */
export interface Reason {
  path: Path
  message: string
}

/**
 * The mistakes in a config's `agent` block. An agent file is loaded as well as can be, but this is the person's own
 * config, where a mistake must not leave an agent with more rights than they meant. Other tools' keys are no mistake.
 */
export function agentFaults(block: Record<string, unknown>): Reason[] {
  return configEntries(block).flatMap(({ path: below, name, values }) => {
    const path = ['agent', ...below]
    if (!isRecord(values)) return [{ path, message: 'Expected an object with the fields of an agent.' }]
    const { invalidValues = [] } = define({ source: 'user', inProject: false, name }, values, '', [])
    return [
      ...invalidValues.map(({ key, expected }) => ({ path: [...path, key], message: `Expected ${expected}.` })),
      ...Object.keys(values).flatMap((key) => keyFaults(values, key, [...path, key])),
    ]
  })
}

/** For a name that is nearly a tool's. Whatever is said under it would never apply. */
export function toolNameFaults(name: string, path: Path): Reason[] {
  const [, tool = '', pattern] = /^(.+?)\((.*)\)$/.exec(name) ?? []
  if (toolName(tool))
    return [{ path, message: `Put the pattern under the tool: "${toolName(tool)}": {"${pattern}": …}.` }]
  const meant = intendedTool(name)
  return meant ? [{ path, message: `Unknown tool. Did you mean "${meant}"?` }] : []
}

function keyFaults(values: Record<string, unknown>, key: string, path: Path): Reason[] {
  const [field, value] = [fieldOf(key), values[key]]
  if (!field) {
    const meant = intendedField(key)
    return meant ? [{ path, message: `Unknown key. Did you mean "${meant}"?` }] : []
  }
  // A second spelling would drop the limits that the first has set.
  const first = Object.keys(values).find((other) => fieldOf(other) === field)
  if (first !== key && RIGHTS.includes(field))
    return [{ path, message: `This is the same as "${first}". Merge the two.` }]
  if (value === null) return []
  if (field === 'permission') return permissionFaults(value, path)
  if (field === 'tools' && isRecord(value)) return switchFaults(value, path)
  if (field === 'tools' || field === 'disallowedTools') return toolListFaults(value, path)
  return field === 'plugins' || field === 'skills' ? listFaults(value, path) : []
}

function permissionFaults(rules: unknown, path: Path): Reason[] {
  if (Array.isArray(rules)) {
    return rules.flatMap((rule, index) => [
      ...toolNameFaults(String(rule?.action), [...path, index, 'action']),
      ...actionFaults(rule?.effect, [...path, index, 'effect']),
    ])
  }
  if (!isRecord(rules)) return actionFaults(rules, path)
  return Object.entries(rules).flatMap(([tool, rule]) => [
    ...toolNameFaults(tool, [...path, tool]),
    ...(isRecord(rule)
      ? Object.entries(rule).flatMap(([pattern, action]) => actionFaults(action, [...path, tool, pattern]))
      : actionFaults(rule, [...path, tool])),
  ])
}

function actionFaults(action: unknown, path: Path): Reason[] {
  return actionOf(action) ? [] : [{ path, message: 'Expected one of "allow", "ask", "deny".' }]
}

function switchFaults(switches: Record<string, unknown>, above: Path): Reason[] {
  return Object.entries(switches).flatMap(([name, value]) => {
    const path = [...above, name]
    if (actionOf(value)) return toolNameFaults(name, path)
    const isGroup = Array.isArray(value) && !toolName(name)
    return isGroup ? toolListFaults(value, path) : [{ path, message: 'Expected true or false.' }]
  })
}

function toolListFaults(list: unknown, path: Path): Reason[] {
  return [...listFaults(list, path), ...itemsOf(list).flatMap((item) => toolNameFaults(item.replace(/\(.*/, ''), path))]
}

function listFaults(list: unknown, path: Path): Reason[] {
  return [list].flat().every((item) => typeof item === 'string') ? [] : [{ path, message: 'Expected a list of names.' }]
}
