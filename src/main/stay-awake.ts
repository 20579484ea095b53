import { powerSaveBlocker } from 'electron'
import type { Engine } from '../engine/app/engine'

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
