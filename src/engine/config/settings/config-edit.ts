import { accessSync, constants, existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { z } from 'zod'
import { messageOf, Refusal } from '../../../protocol/errors'
import { settingsSchema } from '../../../protocol/settings'
import { saveFile } from '../../../system/atomic-write'
import { MAX_FILE_BYTES } from '../../../system/files'
import { editJsonc, moveLast } from '../../../system/jsonc-edit'
import { readConfig } from './config-file'
import { describeReason, parseConfig } from './config-parse'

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
