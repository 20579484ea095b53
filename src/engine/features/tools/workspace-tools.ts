import { Refusal } from '../../../protocol/errors'
import type { ToolResult } from '../../../protocol/messages'
import { type HostToolInput, type HostToolName, hostToolInputs } from '../../../protocol/tools'
import type { WorkspaceMethods } from '../../../workspace/interface'
import { EDITING } from '../../config/agents/tool-choice'
import { judge, judgeAsWritten } from '../../policy/judge'
import { HostLost } from '../../runtime/hosts/host'
import { authorize } from '../../runtime/requests'
import { WAITING } from '../../runtime/scheduler/run-slot'
import { absolutePath, type Call, memoOf, OUTCOME_UNKNOWN, startOnce, type Tool } from '../../runtime/tool'
import { tracked } from '../changes/tracking'
import { sandboxFolders } from '../worktrees/worktree'

const OUTPUT_TAIL = 8000
const MAY_SHOW_HISTORY = /\bgit\b(?! (status|branch|remote|add|rev-parse|ls-files)\b(?! -\w*v))/

type ToolMethod = 'tool' | 'toolUnlessLinked' | 'preview'
type Details<M extends ToolMethod = 'tool'> = Omit<WorkspaceMethods[M]['params'], 'run' | 'callId' | 'name' | 'cwd'>
type History = WorkspaceMethods['secrets']['params']['history']

function inWorkspace<M extends ToolMethod>(
  call: Call,
  method: M,
  details: Details<M>,
): Promise<WorkspaceMethods[M]['result']> {
  const { runtime, signals, key, signal } = call.session
  const run = call.session.run()
  const request = {
    run: key,
    callId: call.id,
    name: call.name as HostToolName,
    cwd: run.cwd,
    attended: runtime.attended,
    ...details,
  } as WorkspaceMethods[M]['params']
  const progress = (output: unknown) => {
    call.output = `${call.output ?? ''}${output}`.slice(-OUTPUT_TAIL)
    signals.transcriptChanged(key)
  }
  return runtime.hosts.workspaceOf(run).call(method, request, { signal, progress })
}

/** For a call that changes nothing, and so can simply be made again when its host dies. */
async function callIdempotent<M extends ToolMethod>(call: Call, method: M, details: Details<M>) {
  for (;;) {
    const result = await inWorkspace(call, method, details).catch((error) => {
      if (!(error instanceof HostLost)) throw error
      return undefined
    })
    call.session.signal.throwIfAborted()
    if (result !== undefined) return result
  }
}

/** For a call with side effects: it is journalled first, and never made twice. */
async function callOnce(call: Call, details: Details): Promise<ToolResult> {
  await startOnce(call, () => null)
  return inWorkspace(call, 'tool', details).catch((error) => {
    throw error instanceof HostLost ? new Refusal(`${OUTCOME_UNKNOWN} ${error.message}`) : error
  })
}

/**
 * Has `finishCall` clear the result of secrets. The host looks for them while the work goes on. After a command it is asked
 * again, since the command may have brought new ones.
 */
async function unapproved<T>(call: Call, history: History, work: () => Promise<T>): Promise<T> {
  const { runtime, signal } = call.session
  const { project } = call.session.run()
  const ask = (history: History) => runtime.hosts.query('secrets', { project, history }, { signal })
  const early = ask('unused')
  early.catch(() => {})
  const result = await work()
  call.secrets = await (history === 'unused' ? early : ask(history))
  return result
}

function assertNotStarted(call: Call): void {
  if (memoOf(call) !== undefined) throw new Refusal(OUTCOME_UNKNOWN)
}

/** Calls run side by side, but each sees the edits that came before it in the reply: those at or below `path`, or all. */
async function afterEarlierEdits({ session, earlier }: Call, path = ''): Promise<void> {
  const edits = earlier.filter(
    ({ call }) => EDITING.includes(call.name) && absolutePath(session, String(call.input.path)).startsWith(path),
  )
  if (edits.length) await session.slot.waitWithoutSlot(WAITING, Promise.all(edits.map(({ done }) => done)))
}

async function readFiles(input: { path?: string }, call: Call, decide = judgeAsWritten): Promise<ToolResult> {
  const written = absolutePath(call.session, input.path)
  await afterEarlierEdits(call, written)
  const access = { tool: call.name, kind: 'read', path: written } as const
  const { path, action, approved, unlessLinked = [] } = await authorize(call, access, undefined, decide)
  if (action === 'ask') call.searching = path
  const run = () => callIdempotent(call, 'toolUnlessLinked', { input, path, paths: unlessLinked })
  const showsContent = call.name === 'read' || call.name === 'grep'
  const result = await (showsContent && approved !== 'all' ? unapproved(call, 'unused', run) : run())
  return result ?? readFiles(input, call, judge)
}

async function changeFile(input: { path: string }, call: Call): Promise<ToolResult> {
  assertNotStarted(call)
  const { runtime, store, config, key } = call.session
  const written = absolutePath(call.session, input.path)
  await afterEarlierEdits(call, written)
  const preview = async (path: string) => {
    const { isError, text, details } = await callIdempotent(call, 'preview', {
      input,
      path,
      stamp: store.stamps.get(key, path),
    })
    if (isError) throw new Refusal(text)
    return { diff: config.redact(details?.diff ?? ''), stamp: details?.stamp }
  }
  const { path = written, stamp } = await authorize(call, { tool: call.name, kind: 'edit', path: written }, preview)
  // A write replaces the file that the person saw in the diff, and no other.
  const expected = store.stamps.get(key, path) ?? (call.name === 'write' ? stamp : undefined)
  return runtime.scheduler.files.run(path, () =>
    tracked(call.session, path, () => callOnce(call, { input, path, stamp: expected })),
  )
}

async function runCommand(input: HostToolInput<'bash'>, call: Call): Promise<ToolResult> {
  const { config } = call.session
  const { approvedJobs } = call.session
  if (input.command === undefined) {
    const read = () => callIdempotent(call, 'tool', { input })
    return approvedJobs.has(input.job) ? read() : unapproved(call, 'needed', read)
  }
  assertNotStarted(call)
  const { cwd, parent } = call.session.run()
  const access = {
    tool: 'bash',
    kind: 'command',
    command: input.command,
    cwd,
    unsandboxed: input.unsandboxed ?? false,
  } as const
  // Asked early, so that its card shows beside those of the edits, and judged again when its time has come.
  await authorize(call, access)
  const extra: Record<string, string> = parent ? { OFFSHOOT_SUBAGENT: '1' } : {}
  const whole = await config.commandEnvironment(extra)
  await afterEarlierEdits(call)
  const { confinement, approved = 'none' } = await authorize(call, access)
  const env = approved === 'none' ? await config.cleanEnvironment(extra) : whole
  if (confinement) confinement.unapproved = approved === 'none'
  const run = () => {
    if (confinement && !confinement.writable.length) return callOnce(call, { input, env, confinement })
    confinement?.writable.push(...sandboxFolders(call.session.runtime, call.session.run()))
    return tracked(call.session, undefined, () => callOnce(call, { input, env, confinement }))
  }
  if (approved !== 'all') return unapproved(call, MAY_SHOW_HISTORY.test(input.command) ? 'needed' : 'useful', run)
  const result = await run()
  if (input.background && !result.isError) approvedJobs.add(result.details?.summary)
  return result
}

async function fetchUrl(input: HostToolInput<'fetch'>, call: Call): Promise<ToolResult> {
  await authorize(call, { tool: 'fetch', kind: 'fetch', url: input.url })
  return callIdempotent(call, 'tool', { input })
}

/** The engine's side of the tools that run in a host: what each must be allowed, and in what order they may act. */
export const workspaceTools: { [Name in HostToolName]: Tool<HostToolInput<Name>> } = {
  read: { input: hostToolInputs.read, run: readFiles },
  write: { input: hostToolInputs.write, run: changeFile },
  edit: { input: hostToolInputs.edit, run: changeFile },
  ls: { input: hostToolInputs.ls, run: readFiles },
  find: { input: hostToolInputs.find, run: readFiles },
  grep: { input: hostToolInputs.grep, run: readFiles },
  bash: { input: hostToolInputs.bash, run: runCommand },
  fetch: { input: hostToolInputs.fetch, run: fetchUrl },
}
