import { accessSync, constants, existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { z } from 'zod'
import { messageOf, Refusal } from '../../../protocol/errors'
import { listRules, type RuleSet, STRICTNESS, type WrittenRule } from '../../../protocol/permissions'
import { settingsSchema } from '../../../protocol/settings'
import { saveFile } from '../../../system/atomic-write'
import { MAX_FILE_BYTES } from '../../../system/files'
import { editJsonc, moveLast } from '../../../system/jsonc-edit'
import { isLiteral } from '../../../system/wildcard'
import { toolNameFaults } from '../agents/config-faults'
import { coversName, impossibleName } from '../rules/dead-rules'
import { describeReason, parseConfig, readConfig } from './config-parse'

const SCHEMA_FILE = 'config.schema.json'

/** No value removes the key, unless it is to go `last` among its siblings: then it only moves. */
export interface SettingEdit {
  path: (string | number)[]
  value?: unknown
  last?: boolean
}

export function applyEdit(text: string, { path, value, last }: SettingEdit): string {
  if (!last) return editJsonc(text, path, value)
  return moveLast(value === undefined ? text : editJsonc(text, path, value), path)
}

/** Makes all the edits or none. It is synchronous so that two edits cannot overtake each other. */
export function editConfig(file: string, edits: SettingEdit[]): void {
  const { text, config, problems } = readConfig(file)
  if (problems.length) throw new Refusal(`Nothing was changed. Fix the settings file first:\n${problems.join('\n')}`)

  const schemaLink = config?.given.$schema ? [] : [{ path: ['$schema'], value: `./${SCHEMA_FILE}` }]
  const edited = [...schemaLink, ...edits].reduce(applyEdit, text)
  if (Buffer.byteLength(edited) > MAX_FILE_BYTES) throw new Refusal(`Nothing was changed: ${file} would exceed 1 MB.`)
  const { faults } = parseConfig(edited)
  if (faults.length) throw new Refusal(faults.map(describeReason).join('\n'))

  try {
    const exists = existsSync(file)
    // Replacing a file by renaming would get round its being read-only.
    if (exists) accessSync(file, constants.W_OK)
    const schema = z.toJSONSchema(settingsSchema, { io: 'input', target: 'draft-7' })
    const forEditors = JSON.stringify({ ...schema, allowComments: true, allowTrailingCommas: true }, null, 2)
    saveFile(join(dirname(file), SCHEMA_FILE), `${forEditors}\n`, { flush: false })
    saveFile(file, edited, exists ? {} : { mode: 0o600 })
  } catch (error) {
    throw new Refusal(`${file} could not be saved: ${messageOf(error)}`)
  }
}

/**
 * The edits that add a rule so that it takes effect. The last match wins, but the file keeps a tool's rules together, so they
 * may have to move past a broader name such as `*`. That never lets an older rule allow more than it did.
 */
export function editsToAdd(rules: RuleSet, rule: WrittenRule): SettingEdit[] {
  const { tool, pattern, action } = rule
  const typo = toolNameFaults(tool, [])[0]?.message
  const impossible = impossibleName(tool)
  if (typo || impossible) throw new Refusal(typo ?? `This rule would never match: ${impossible}.`)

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
