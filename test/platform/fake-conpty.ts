// node-pty's own code for Windows, on a stand-in for its native half that follows `src/win/conpty.cc`. Programs really
// run, on pipes. As there, a console asks who its terminal is, and ends with the last program on it.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, constants, mkdtempSync, openSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { createServer, Socket } from 'node:net'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'

const require = createRequire(import.meta.url)
const consoles = []

const native = {
  startProcess() {
    const folder = mkdtempSync('/tmp/offshoot-conpty-')
    const [conin, conout] = [join(folder, 'in'), join(folder, 'out')]
    execFileSync('mkfifo', [conin])
    const input = openSync(conin, constants.O_RDWR)
    const server = createServer().listen(conout)
    consoles.push({ input, output: once(server, 'connection'), typed: '' })
    onTestFinished(() => {
      server.close()
      rmSync(folder, { recursive: true })
    })
    return { pty: consoles.length - 1, fd: -1, conin, conout }
  },
  connect(id, _commandLine, cwd, env, useConptyDll, onExit) {
    if (!useConptyDll) throw new Error("Windows' own console would never be closed.")
    const one = consoles[id]
    const [file, ...args] = one.argv
    const variables = Object.fromEntries(env.map((pair) => pair.split(/=(.*)/s, 2)))
    const child = spawn(file, args, { cwd, env: variables, detached: true })
    one.child = child
    child.stdin.on('error', () => {})
    child.on('exit', (code) => onExit(code ?? 1))
    const closed = once(child, 'close')
    const keys = new Socket({ fd: one.input, writable: false }).setEncoding('utf8').unref()
    keys.on('data', (text) => {
      one.typed += text
      if (text.includes('\x03')) process.kill(-child.pid, 'SIGINT')
      else child.stdin.write(text.replace(/.\[\?[\d;]+c/, ''))
    })
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (text) => one.output.then(([to]) => to.write(text)))
    one.output.then(([to]) => to.on('error', () => {}).write('\x1b[c'))
    closed.then(() => one.output).then(([to]) => to.end() && keys.destroy())
    return { pid: child.pid }
  },
  kill(id) {
    const { child, input } = consoles[id]
    if (!child) closeSync(input)
    // Once the first program has exited, node-pty has forgotten the console.
    else if (child.exitCode === null && !child.signalCode) process.kill(-child.pid, 'SIGKILL')
  },
}

/** In place of node-pty's `spawn`. */
export function spawnOnConpty(file, args, options) {
  const utils = require('node-pty/lib/utils')
  const { loadNativeModule } = utils
  utils.loadNativeModule = () => ({ module: native })
  const pty = new (require('node-pty/lib/windowsTerminal').WindowsTerminal)(file, args, options)
  utils.loadNativeModule = loadNativeModule
  // Each console has a thread that reads it.
  Object.assign(consoles.at(-1), { argv: [file, ...args], freed: once(pty._agent._conoutSocketWorker._worker, 'exit') })
  return pty
}

export const lastConsole = () => consoles.at(-1)
