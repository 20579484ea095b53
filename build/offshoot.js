#!/usr/bin/env node
// The `offshoot` command. Node 20 must be able to run it, and whatever it imports statically delays every start.
import { cliPath } from './paths.js'
import { nodeRunsEngine } from './platform.js'
import { wantsWindow } from './route.js'

const args = process.argv.slice(2)

if (wantsWindow(args)) {
  const { openWindow, windowFolder } = await import('./window.js')
  process.exitCode = await openWindow(windowFolder(args))
} else if (!process.getBuiltinModule('node:fs').existsSync(cliPath)) {
  console.error('offshoot: nothing is built yet. Run `npm run build` in the checkout.')
  process.exitCode = 1
} else if (nodeRunsEngine) {
  process.getBuiltinModule('node:module').enableCompileCache()
  await import(process.getBuiltinModule('node:url').pathToFileURL(cliPath))
} else {
  const { runOnEngineNode } = await import('./engine-node.js')
  const stdio = ['inherit', 'inherit', 'inherit', 'ipc']
  process.exitCode = await runOnEngineNode([`${import.meta.dirname}/relaunched.js`, ...args], { stdio })
}
