import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { root } from './paths.js'
import { attempt, fail, say } from './processes.js'

/**
 * Every native module ships prebuilt, so no script is needed. `--global` is inherited during a global install from git.
 * Engine warnings are noise: on an old Node the product runs on Electron's.
 */
const INSTALL = 'npm ci --ignore-scripts --global=false --include=dev --include=optional --loglevel=error'

function packagesIn(lockFile) {
  const path = join(root, lockFile)
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')).packages : {}
}

/** npm's own record of what it installed, so an install made by hand counts too. */
const installedPackages = () => packagesIn('node_modules/.package-lock.json')

/** The folders of the installed packages that the product needs when it runs. */
export const runtimePackages = () => Object.entries(installedPackages()).flatMap(([path, { dev }]) => (dev ? [] : path))

function matchesLock() {
  const installed = installedPackages()
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, locked]) => path === '' || locked.optional || installed[path]?.version === locked.version,
  )
}

export function ensureDependencies() {
  if (matchesLock()) return
  say('installing dependencies')
  // The shell finds npm.cmd on Windows.
  if (!attempt([INSTALL], { shell: true })) {
    fail('`npm ci` failed. Check the messages above and your connection to the npm registry, then try again.')
  }
}
