import { createRequire } from 'node:module'
import { join } from 'node:path'
import { outDir, root } from '../../build/paths.js'

export { appPath, outDir, root } from '../../build/paths.js'

export const hostPath = join(outDir, 'main/host.js')
export const launcherPath = join(root, 'build/offshoot.js')
export const electronPath: string = createRequire(import.meta.url)('electron')
