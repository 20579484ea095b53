// The helpers here read `/proc`, so tests that use them have `needs.proc`.
import { readdirSync, readFileSync } from 'node:fs'

function describe(pid) {
  try {
    const read = (name) => readFileSync(`/proc/${pid}/${name}`, 'utf8')
    const parent = Number(/PPid:\s+(\d+)/.exec(read('status'))[1])
    return {
      pid: Number(pid),
      parent,
      environment: read('environ').split('\0'),
      command: read('cmdline').replaceAll('\0', ' '),
    }
  } catch {
    return [] // It has ended, or is another user's.
  }
}

/** Every living process that came from this world. They all inherit its HOME, wherever in the process tree they end up. */
export function processesOf(world) {
  return readdirSync('/proc')
    .flatMap((name) => (/^\d+$/.test(name) ? describe(name) : []))
    .filter(({ environment }) => environment.includes(`HOME=${world.userHome}`))
    .map(({ environment, ...rest }) => rest)
}

/** A host that is starting a command has a twin for a moment. */
export function hostsOf(world) {
  const all = processesOf(world).filter(({ command }) => command.includes('main/host.js'))
  return all.filter(({ parent }) => !all.some(({ pid }) => pid === parent))
}

export const descriptorsOf = (pid) => readdirSync(`/proc/${pid}/fd`).length

/** False if the process had ended. */
export function kill(pid, signal = 'SIGKILL') {
  try {
    return process.kill(pid, signal)
  } catch {
    return false
  }
}
