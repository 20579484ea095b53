import type { ApiInput } from '../../../protocol/api'
import { Refusal } from '../../../protocol/errors'
import { engine } from '../../client/engine'

export type SettingPath = ApiInput<'setSetting'>['path']
export type SettingValue = ApiInput<'setSetting'>['value']

/** Writes one key of the user's `config.json`. No value removes it. */
export function saveSetting(path: SettingPath, value?: SettingValue): Promise<void> {
  return engine.call('setSetting', { path, value })
}

/** The name for a new entry as it was typed. Throws if it is not one, or is among those `taken`. */
export function readNewName(typed: string, taken: string[], example: string): string {
  const name = typed.trim()
  if (!/^[\w.-]+$/.test(name)) throw new Refusal(`Give it a name of letters, digits and dashes, such as "${example}".`)
  if (taken.includes(name)) throw new Refusal(`There is already one named "${name}". Choose another name.`)
  return name
}

type Entry = Record<string, Parameters<typeof saveSetting>[1]>

/** Field by field, what the person left alone keeps its comments. */
export async function saveChangedFields(path: string[], old: Entry, entry: Entry) {
  for (const field of Object.keys({ ...old, ...entry })) {
    if (JSON.stringify(entry[field]) !== JSON.stringify(old[field])) await saveSetting([...path, field], entry[field])
  }
}
