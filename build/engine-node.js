import { ensureElectron } from './electron.js'
import { nodeRunsEngine } from './platform.js'
import { foreground } from './processes.js'

/** Runs a script on a Node that is new enough for the engine: this one, or Electron's. Resolves to its exit code. */
export async function runOnEngineNode(args, options) {
  if (nodeRunsEngine) return foreground([process.execPath, ...args], options)
  const env = { ...process.env, ELECTRON_RUN_AS_NODE: '1' }
  return foreground([await ensureElectron(), ...args], { ...options, env })
}
