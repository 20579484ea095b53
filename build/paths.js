import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

export const root = resolve(fileURLToPath(import.meta.url), '../..')

/**
 * Holds `main/`, `preload/` and `renderer/`. `OFFSHOOT_OUT=out/NAME` gives a private build; the folder has to be
 * inside the checkout, where the native modules resolve.
 */
export const outDir = resolve(root, process.env.OFFSHOOT_OUT || 'out')
export const cliPath = join(outDir, 'main/cli.js')

/** Whether this is the copy inside a packaged app, running on that app's own Electron. */
export const isPackaged = process.resourcesPath !== undefined && root === join(process.resourcesPath, 'app')

/** What Electron is started on. The manifest names only the default build. */
export const appPath = process.env.OFFSHOOT_OUT ? join(outDir, 'main/index.js') : root
