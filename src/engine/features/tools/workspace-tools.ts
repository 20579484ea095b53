import type { Consent } from '../../../protocol/checks'
import { Refusal } from '../../../protocol/errors'
import type { ToolResult } from '../../../protocol/messages'
import { type HostToolInput, type HostToolName, hostToolInputs } from '../../../protocol/tools'
import { isLoopback, plainHost, portOf } from '../../../system/addresses'
import { isWithin } from '../../../system/paths'
import type { WorkspaceMethods } from '../../../workspace/interface'
import { EDITING } from '../../config/agents/tool-choice'
import { judge, judgeAsWritten, type Verdict } from '../../policy/judge'
import { isInTemp } from '../../policy/paths'
import { modeOf } from '../../policy/policy'
import { HostLost } from '../../runtime/hosts/host'
import { authorize } from '../../runtime/requests'
import { WAITING } from '../../runtime/scheduler/run-slot'
import {
  type Answered,
  absolutePath,
  type Call,
  memoOf,
  OUTCOME_UNKNOWN,
  startSideEffect,
  type Tool,
} from '../../runtime/tool'
import { tracked } from '../changes/tracking'
import { borrowedObjects, inWorktree, ownGitFolder } from '../worktrees/environment'
import { keepHardLinks } from './hard-links'
import { inPlaceOfNotice } from './job-ends'
import { areOwnMarks, assertNoMarkInCommand } from './marks'

const OUTPUT_TAIL = 8000
const UNREDACTED = "It asks to read this file with its secrets, which then go to the model's provider."
const IN_PIECES =
  "Git holds a secret file, and this line could show its content in pieces that cannot be redacted. What it prints goes to the model's provider."

type ToolMethod = 'tool' | 'toolUnlessLinked' | 'preview'
type Details<M extends ToolMethod = 'tool'> = Omit<WorkspaceMethods[M]['params'], 'run' | 'callId' | 'name' | 'cwd'>
type Allowed = Exclude<Verdict, { action: 'deny' }>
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
  await startSideEffect(call)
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
  const where = { home: runtime.config.home, project: call.session.run().project }
  const early = runtime.hosts.sharedQuery('secrets', { ...where, history: 'unused' })
  early.catch(() => {})
  const result = await work()
  call.secrets = await (history === 'unused'
    ? early
    : runtime.hosts.query('secrets', { ...where, history }, { signal }))
  return result
}

/** Judges as `decide` does, but what would run guarded asks instead, if there is a `reason`. Approval lifts the guard. */
function askingIf(
  decide: typeof judge,
  reason: (verdict: Allowed) => Promise<string | false | undefined>,
): typeof judge {
  return async (access, policy) => {
    const verdict = await decide(access, policy)
    if (verdict.action !== 'allow' || verdict.approved === 'all') return verdict
    const why = await reason(verdict)
    return why ? { ...verdict, action: 'ask', why, grants: [] } : verdict
  }
}

/** Judges as if the person had approved. What a rule denies stays denied. */
function consenting(consent: Consent): typeof judge {
  return async (access, policy) => {
    const verdict = await judge(access, policy)
    const isCovered = verdict.action === 'ask' && (consent === 'anywhere' || verdict.confinement)
    return isCovered ? { ...verdict, action: 'allow', approved: 'all' } : verdict
  }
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

/** Learns where the run's temp folder is. Returns `path`, or the one in that folder for which it is the sandbox's name. */
async function locateTemp({ session }: Call, path: string): Promise<string> {
  const { runtime, key, signal } = session
  const sandboxed = ['auto', 'read-only'].includes(modeOf(session.policy()))
  const located = await runtime.hosts.query('temp', { run: key, path, sandboxed }, { run: session.run(), signal })
  session.temp = located.folder
  return located.path
}

/** The path that a file tool is to use. One in the project costs no round trip. */
function pathFor(call: Call, written: string): string | Promise<string> {
  return isWithin(call.session.run().root, written) ? written : locateTemp(call, written)
}

async function readFiles(
  input: { path?: string; unredacted?: boolean },
  call: Call,
  decide = judgeAsWritten,
): Promise<ToolResult> {
  const written = absolutePath(call.session, input.path)
  await afterEarlierEdits(call, written)
  const access = { tool: call.name, kind: 'read', path: await pathFor(call, written) } as const
  const {
    path,
    action,
    approved,
    unlessLinked = [],
  } = await authorize(call, access, undefined, input.unredacted ? askingIf(judge, async () => UNREDACTED) : decide)
  if (action === 'ask') call.searching = path
  const run = () => callIdempotent(call, 'toolUnlessLinked', { input, path, paths: unlessLinked })
  const showsContent = call.name === 'read' || call.name === 'grep'
  const result = await (showsContent && approved !== 'all' ? unapproved(call, 'unused', run) : run())
  return result ?? readFiles(input, call, judge)
}

async function changeFile(input: { path: string; content?: string; new?: string }, call: Call): Promise<ToolResult> {
  assertNotStarted(call)
  const { runtime, store, config, key } = call.session
  const written = absolutePath(call.session, input.path)
  await afterEarlierEdits(call, written)
  const ownMarks = areOwnMarks(call.session, input.content ?? input.new ?? '')
  const preview = async (path: string) => {
    const { isError, text, details } = await callIdempotent(call, 'preview', {
      input,
      path,
      ownMarks,
      stamp: store.stamps.get(key, path),
    })
    if (isError) throw new Refusal(text)
    return { diff: config.redact(details?.diff ?? ''), stamp: details?.stamp }
  }
  const permit = await authorize(call, { tool: call.name, kind: 'edit', path: await pathFor(call, written) }, preview)
  const { path = written, stamp, approved } = permit
  // A write replaces the file that the person saw in the diff, and no other.
  const expected = store.stamps.get(key, path) ?? (call.name === 'write' ? stamp : undefined)
  const { root } = call.session.run()
  const isRemote = Boolean(runtime.hosts.remoteOf(key))
  // Only contents come back from another machine.
  const linksWithin = isRemote ? undefined : root
  const change = () => callOnce(call, { input, path, ownMarks, linksWithin, stamp: expected })
  // On another machine, a path outside the worktree does not mean this computer's file of that name.
  const isElsewhere = isRemote && !isWithin(root, path)
  const run = () =>
    runtime.scheduler.files
      .run(path, () => (isElsewhere || isInTemp(path, call.session) ? change() : tracked(call.session, path, change)))
      .then((result) => keepHardLinks(call, permit, path, result))
  // The diff that is stored shows the lines around the change.
  return approved === 'all' ? run() : unapproved(call, 'unused', run)
}

async function runCommand(input: HostToolInput<'bash'>, call: Call): Promise<Answered> {
  const { approvedJobs } = call.session
  const { command } = input
  if (command === undefined) {
    const read = () => callIdempotent(call, 'tool', { input })
    const result = await (approvedJobs.has(input.job) ? read() : unapproved(call, 'needed', read))
    return inPlaceOfNotice(call.session.key, input.job ?? '', result)
  }
  assertNotStarted(call)
  await assertNoMarkInCommand(call.session, command)
  return runLine({ ...input, command }, call)
}

/** Judges, journals and runs a command line. With `consent`, the person has already answered its card. */
export async function runLine(
  input: HostToolInput<'bash'> & { command: string },
  call: Call,
  consent?: Consent,
): Promise<ToolResult> {
  const { config, approvedJobs } = call.session
  const { cwd, parent, project } = call.session.run()
  const { runtime, signal } = call.session
  const decide = askingIf(
    consent ? consenting(consent) : judge,
    async ({ cutsUpHistory }) =>
      cutsUpHistory &&
      (await runtime.hosts.query('historyHoldsSecrets', { home: config.home, project }, { signal })) &&
      IN_PIECES,
  )
  const access = {
    tool: 'bash',
    kind: 'command',
    command: input.command,
    cwd,
    unsandboxed: input.unsandboxed ?? false,
  } as const
  if (!call.session.temp) await locateTemp(call, cwd)
  // Asked early, so that its card shows beside those of the edits, and judged again when its time has come.
  await authorize(call, access, undefined, decide)
  const extra: Record<string, string> = parent ? { OFFSHOOT_SUBAGENT: '1' } : {}
  const whole = await config.commandEnvironment(extra)
  await afterEarlierEdits(call)
  const { confinement, mayShowHistory, approved = 'none' } = await authorize(call, access, undefined, decide)
  const env = inWorktree(
    runtime,
    call.session.run(),
    approved === 'none' ? await config.cleanEnvironment(extra) : whole,
  )
  if (confinement)
    confinement.visible = [...(confinement.visible ?? []), ...borrowedObjects(runtime, call.session.run())]
  if (confinement) confinement.unapproved = approved === 'none'
  const run = () => {
    if (confinement && !confinement.writable.length) return callOnce(call, { input, env, confinement })
    confinement?.writable.push(...ownGitFolder(runtime, call.session.run()))
    // Undo never reaches into a subagent's own worktree, whose work is measured as a whole.
    if (parent && call.session.run().worktree) return callOnce(call, { input, env, confinement })
    return tracked(call.session, undefined, () => callOnce(call, { input, env, confinement }))
  }
  if (approved !== 'all') return unapproved(call, mayShowHistory ? 'needed' : 'useful', run)
  const result = await run()
  if (input.background && !result.isError) approvedJobs.add(result.details?.summary)
  return result
}

async function fetchUrl(input: HostToolInput<'fetch'>, call: Call): Promise<ToolResult> {
  const url = new URL(input.url)
  const { runtime, key } = call.session
  const isLocal = url.protocol === 'http:' && isLoopback(plainHost(url.hostname) ?? '')
  const ports = isLocal ? await runtime.hosts.ports(key) : []
  const ownServer = ports.some(({ port, sandboxed }) => sandboxed && port === portOf(url)) || undefined
  await authorize(call, { tool: 'fetch', kind: 'fetch', url: input.url, ownServer })
  return callIdempotent(call, 'tool', { input, ownServer })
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
