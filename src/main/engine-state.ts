import { nativeTheme, powerSaveBlocker } from 'electron'
import type { Engine } from '../engine/app/engine'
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

/** Keeps the machine, though not the display, from idle sleep while agents work. Returns the function that stops. */
export function stayAwakeWhileBusy(engine: Engine): () => void {
  let blocker: number | null = null
  return engine.subscribe(() => {
    if (engine.busy()) {
      blocker ??= powerSaveBlocker.start('prevent-app-suspension')
    } else if (blocker !== null) {
      powerSaveBlocker.stop(blocker)
      blocker = null
    }
  })
}
