import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { root } from './paths.js'
import { attempt, fail, say } from './processes.js'

function packagesIn(lockFile) {
  const path = join(root, lockFile)
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')).packages : {}
}

/** Compares with npm's own record of what it installed, so an install made by hand counts too. */
function matchesLock() {
  const installed = packagesIn('node_modules/.package-lock.json')
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, locked]) => path === '' || locked.optional || installed[path]?.version === locked.version,
  )
}

export function ensureDependencies() {
  if (matchesLock()) return
  say('installing dependencies')
  // The shell finds npm.cmd on Windows. Engine warnings are noise here: on an old Node the product runs on Electron's.
  if (!attempt(['npm ci --include=dev --include=optional --loglevel=error'], { shell: true })) {
    fail('`npm ci` failed. Check the messages above and your connection to the npm registry, then try again.')
  }
}
