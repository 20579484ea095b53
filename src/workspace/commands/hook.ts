import { spawn } from 'node:child_process'
import { platform } from '../../system/platform'
import { scriptsOf } from '../../system/scripts'
import type { HookRequest, WorkspaceClient, WorkspaceMethods } from '../interface'
import { newCommandId } from './run-state'

const MAX_OUTPUT = 1_000_000
/** A program that the hook left running may hold its output open for good. */
const DRAIN_MS = 200

/** With pipes and no terminal, since a hook reads its input to the end, and its two outputs mean different things. */
export function runHook(
  { run, command, cwd, env, stdin, timeoutSeconds, trusted }: HookRequest,
  engine: WorkspaceClient,
  signal: AbortSignal,
): Promise<WorkspaceMethods['hook']['result']> {
  const changed =
    trusted && scriptsOf(command, { cwd, ...trusted }).find(({ digest }) => !trusted.digests.includes(digest))
  if (changed) return Promise.resolve({ changedScript: changed.path })
  const [program, ...args] = platform.shellCommand(command)
  const child = spawn(program, args, { cwd, env, detached: platform.hasProcessGroups, windowsHide: true })
  const { pid } = child
  const id = newCommandId()
  const output = { stdout: '', stderr: '' }
  return new Promise((resolve, reject) => {
    child.on('error', reject)
    if (pid === undefined) return
    engine.notify('process', { run, id, pid, alive: true })
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text: string) => {
        if (output[name].length < MAX_OUTPUT) output[name] += text
      })
    }
    // Many a hook never reads its input.
    child.stdin.on('error', () => {}).end(stdin)
    const stop = () => platform.treeOf(child).kill()
    const timer = setTimeout(stop, timeoutSeconds * 1000)
    signal.addEventListener('abort', stop)
    if (signal.aborted) stop()
    child.on('exit', (exitCode) => {
      clearTimeout(timer)
      signal.removeEventListener('abort', stop)
      engine.notify('process', { run, id, pid, alive: false })
      const finish = () => resolve({ exitCode, ...output })
      child.on('close', finish)
      setTimeout(() => setImmediate(finish), DRAIN_MS).unref()
    })
  })
}
