import type { ApiInput } from '../../../protocol/api'
import { engine } from '../../client/client'

export type SettingPath = ApiInput<'setSetting'>['path']
export type SettingValue = ApiInput<'setSetting'>['value']

/** Writes one key of the user's `config.json`. No value removes it. */
export function saveSetting(path: SettingPath, value?: SettingValue): Promise<void> {
  return engine.call('setSetting', { path, value })
}
