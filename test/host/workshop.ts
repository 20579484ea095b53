import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'
import { onTestFinished } from 'vitest'
import { HostPool } from '../../src/engine/runtime/hosts/pool'
import { hostPath } from '../support/paths'
import { scratchEnvironment } from '../support/world'

/** A real pool with the built host, and a scratch project and home for it to work in. All are gone after the test. */
export function openWorkshop(files = {}, { handlers = {}, env = {}, ...options } = {}) {
  const root = realpathSync.native(mkdtempSync(join(tmpdir(), 'workshop-')))
  const [project, home] = [join(root, 'project'), join(root, 'home')]
  for (const folder of [project, home]) mkdirSync(folder)
  const commandEnv = { ...scratchEnvironment(home), PATH: dirname(process.execPath) + delimiter + process.env.PATH }
  const pool = new HostPool({
    hostPath,
    env: { ...commandEnv, ...env },
    dedicated: () => false,
    handlers: {
      readable: ({ paths }) => paths.map(() => true),
      redirect: () => null,
      network: () => ({ refusal: 'No.' }),
      jobEnded: () => null,
      ...handlers,
    },
    ...options,
  })
  onTestFinished(async () => {
    await pool.close()
    rmSync(root, { recursive: true, force: true, maxRetries: 3 })
  })

  const at = (path) => resolve(project, path)
  const put = (path, content) => {
    mkdirSync(dirname(at(path)), { recursive: true })
    writeFileSync(at(path), content)
  }
  for (const [path, content] of Object.entries(files)) put(path, content)

  const ask =
    (method) =>
    (name, input, { run = 'a', signal, progress, ...more } = {}) => {
      const request = { run, callId: 'c', name, input, cwd: project, path: at(input.path ?? '.'), env: commandEnv }
      return pool.hostOf(run).call(method, { ...request, ...more }, { signal, progress })
    }
  const tool = ask('tool')
  const bash = (command, more) => tool('bash', { command }, more)

  /** Starts a command and resolves to its first output, with its eventual result or error. */
  async function begin(command, more) {
    const { promise, resolve: progress } = Promise.withResolvers()
    const outcome = bash(command, { ...more, progress }).catch((error) => error)
    return { output: await promise, outcome }
  }

  const bytes = (path) => readFileSync(at(path))
  return { pool, root, project, home, commandEnv, at, put, bytes, tool, preview: ask('preview'), bash, begin }
}

/** Those of the process ids in this text that still run. A zombie does not. */
export function survivors(text) {
  const pids = String(text).match(/\d+/g)
  if (!pids) throw new Error(`No process id in: ${text}`)
  const rows = execFileSync('ps', ['-axo', 'pid=,stat='], { encoding: 'utf8' }).split('\n')
  return rows.map((row) => row.trim().split(/\s+/)).filter(([pid, state]) => pids.includes(pid) && state[0] !== 'Z')
}

/** Prints the ids of itself and two children, one in a group of its own, all deaf to TERM and HUP. Never ends. */
export const STUBBORN = `trap '' TERM HUP; sleep 600 & a=$!; set -m; sleep 600 & echo $$ $a $!; wait`
