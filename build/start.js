// `npm start [-- ARGS]`: sets up what those arguments need, then acts as `offshoot ARGS`.
import { delimiter } from 'node:path'
import { ALL_SIDES, ensureBuilt } from './bundles.js'
import { ensureDependencies } from './dependencies.js'
import { nodeRunsEngine } from './platform.js'
import { wantsWindow } from './route.js'
import { ensureSystemPackages } from './system-packages.js'
import { windowFolder } from './window.js'

/** npm's settings for this checkout and our own tools must not reach the commands that an agent runs elsewhere. */
function dropNpmEnvironment() {
  for (const name of Object.keys(process.env)) {
    if (name.startsWith('npm_') || ['INIT_CWD', 'NODE', 'COLOR'].includes(name)) delete process.env[name]
  }
  // npm puts its folders in front of the caller's, with this one last.
  const path = (process.env.PATH ?? '').split(delimiter)
  process.env.PATH = path.slice(path.findIndex((dir) => dir.endsWith('node-gyp-bin')) + 1).join(delimiter)
}

/** npm signals only the shell between it and us, and Debian's shell ends without passing that on. */
function hangUpWithParent() {
  const parent = process.ppid
  const watch = setInterval(() => {
    if (process.ppid === parent) return
    clearInterval(watch)
    process.kill(process.pid, 'SIGHUP')
  }, 250).unref()
}

const args = process.argv.slice(2)
const window = wantsWindow(args)

hangUpWithParent()
process.chdir(process.env.INIT_CWD ?? '.')
// Refuses a mistyped command or a missing display before minutes of set-up.
if (window) windowFolder(args, 'npm start --')

ensureDependencies()
ensureSystemPackages({ required: window || !nodeRunsEngine ? ['electron'] : [], wanted: ['sandbox'] })
ensureBuilt(window || args[0] === 'serve' ? ALL_SIDES : ['node'])

dropNpmEnvironment()
await import('./offshoot.js')
