import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { isWithin } from '../../system/paths'
import { platform } from '../../system/platform'
import { scriptsOf } from '../../system/scripts'
import type { HookRequest, WorkspaceClient, WorkspaceMethods } from '../interface'
import type { JudgeConnection } from '../sandbox/gate'
import type { Launch } from '../sandbox/policy'
import { openLogs } from './hook-logs'
import { reachOf } from './hook-reach'
import { Capped } from './output'
import { newCommandId, type RunState } from './run-state'

/** A program that the hook left running may hold its output open for good. */
const DRAIN_MS = 200
const NOT_STARTED = /^(bwrap|nsenter|sandbox-exec): /
const NOT_FOUND = /no such file|ENOENT|not found|nonexistent|can(not|'t) (find|open)/i

interface HookContext {
  engine: WorkspaceClient
  state: RunState
  signal: AbortSignal
}

export async function runHook(request: HookRequest, context: HookContext): Promise<WorkspaceMethods['hook']['result']> {
  const { run, command, cwd, env, trusted, sandbox } = request
  const scripts = trusted ? scriptsOf(command, { cwd, ...trusted }) : []
  const changed = scripts.find(({ digest }) => !trusted?.digests.includes(digest))
  if (changed) return { changedScript: changed.path }
  const launch = { argv: platform.shellCommand(command), cwd, env }
  const reach = sandbox && reachOf(request, sandbox.changeable)
  if (!sandbox || !reach || !(sandbox.always || reach.projectCode)) return runToEnd(launch, request, context)

  const [{ sandboxProblem }, { RunSandbox, isBlockedMessage }] = await Promise.all([
    import('../sandbox/sandbox'),
    import('../sandbox/run-sandbox'),
  ])
  const problem = await sandboxProblem()
  if (problem) return { sandboxProblem: problem }
  const { engine, state } = context
  if (state.released) throw new Error('Cancelled.')
  // Not the one of the run's commands, which could leave something in their home that turns a guard off.
  state.hookSandbox ??= new RunSandbox(join(dirname(state.scratch), 'hooks', 'tmp'))
  const asker = { run, callId: '', command: randomUUID(), background: true, byHook: true }
  const refused = new Set<string>()
  const judge: JudgeConnection = async (target, signal) => {
    const outcome = await engine.call('network', { ...asker, ...target }, { signal })
    if ('refusal' in outcome) refused.add(`It could not connect to ${target.host}. ${outcome.refusal}`)
    return outcome
  }
  if (sandbox.env.CLAUDE_PLUGIN_DATA) mkdirSync(sandbox.env.CLAUDE_PLUGIN_DATA, { recursive: true })
  const visible = [...(sandbox.confinement.visible ?? []), ...reach.scripts]
  const texts = [command, ...scripts.map(({ text }) => text)]
  const logs = env.HOME ? openLogs(texts, env.HOME, sandbox.changeable) : []
  const confinement = { ...sandbox.confinement, visible, writable: [...sandbox.confinement.writable, ...logs] }
  const confined = await state.hookSandbox.confine({ ...launch, env: sandbox.env }, confinement, judge)
  const ended = await runToEnd(confined, request, context).finally(confined.cleanUp)
  const complaint = ended.stderr
    .split('\n')
    .find((line) => isBlockedMessage(line) || NOT_STARTED.test(line) || missesHiddenFile(line, confinement.writable))
  const [obstacle = complaint?.trim()] = refused
  return { ...ended, sandboxed: { projectCode: reach.projectCode, obstacle } }
}

/** Whether the line says that a file is missing which is there outside the sandbox, or whose folder is. */
function missesHiddenFile(line: string, shown: string[]): boolean {
  const paths = (NOT_FOUND.test(line) && line.match(/(?<=[\s'"])\/[^\s'":]+/g)) || []
  return paths.some(
    (path) => existsSync(path) || (existsSync(dirname(path)) && !shown.some((one) => isWithin(one, path))),
  )
}

/** With pipes and no terminal, since a hook reads its input to the end, and its two outputs mean different things. */
function runToEnd(
  { argv: [program = '', ...args], cwd, env }: Launch,
  { run, stdin, timeoutSeconds }: HookRequest,
  { engine, signal }: HookContext,
): Promise<{ exitCode: number | null; stdout: string; stderr: string }> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, env, detached: platform.hasProcessGroups, windowsHide: true })
    const { pid } = child
    const id = newCommandId()
    child.on('error', reject)
    if (pid === undefined) return
    engine.notify('process', { run, id, pid, alive: true })
    const [stdout, stderr] = [new Capped(), new Capped()]
    child.stdout.setEncoding('utf8').on('data', (text: string) => stdout.add(text))
    child.stderr.setEncoding('utf8').on('data', (text: string) => stderr.add(text))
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
      const finish = () => resolve({ exitCode, stdout: stdout.text, stderr: stderr.text })
      child.on('close', finish)
      setTimeout(() => setImmediate(finish), DRAIN_MS).unref()
    })
  })
}
