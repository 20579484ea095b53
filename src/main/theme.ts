import { nativeTheme } from 'electron'
import type { Client } from '../protocol/api'
import { follow, whenSetupChanges } from '../protocol/follow'

/** Themes the frame, menus and dialogs. Resolves once that is done, to the function that stops following the setting. */
export async function followTheme(engine: Client): Promise<() => void> {
  async function apply() {
    nativeTheme.themeSource = (await engine.call('settings', {})).settings.theme
  }
  await apply()
  return follow(engine, () => apply().catch(console.error), whenSetupChanges)
}
