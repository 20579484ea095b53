import { type ApiName, type ApiOutput, api, type Client, treeCommands } from '../../protocol/api'
import type { ApiInput } from '../../protocol/api/index'
import { detailOf, Refusal } from '../../protocol/errors'
import { type RunKey, treeOf } from '../../protocol/ids'
import { mapFreeText } from '../config/secrets/secrets'
import { expireCopies, importOldCopies } from '../features/changes/clean-up'
import { recoverChanges } from '../features/changes/recovery'
import { forgetAbandonedOutputs, forgetOutputs } from '../runtime/long-output'
import { Relay } from '../runtime/ownership/relay'
import type { Parts } from '../runtime/runtime'
import { CLOSING } from '../runtime/session'
import { serveArchive } from './api/archive'
import { serveChanges } from './api/changes'
import { serveControl } from './api/control'
import { serveExtensions } from './api/extensions'
import { serveExternal } from './api/external'
import { serveImports } from './api/imports'
import { storedProject } from './api/projects'
import { serveRemote } from './api/remote'
import { serveReview } from './api/review'
import { serveSetup } from './api/setup'
import { serveShip } from './api/ship'
import { serveSignIns } from './api/sign-ins'
import { serveSlashCommands } from './api/slash-commands'
import { serveStart, warmUp } from './api/start'
import { serveViews } from './api/views'
import { serveWorkflows } from './api/workflows'
import { serveWorkspace } from './api/workspace'
import type { Core } from './core'
import type { Engine } from './engine'

/** How soon the work of other processes shows here. */
const POLL_MS = 200
/** After the window has had the processor to open. */
const WARM_UP_MS = 700
const CLEAN_UP_MS = 3_600_000
const HOUSEKEEPING_MS = 30_000

/** Puts the engine's parts behind the calls that front ends make. */
export async function serve(core: Core): Promise<Engine> {
  const { store, signals, ownership, drivers } = core
  const remote = serveRemote(core)
  const handlers = {
    ...remote.handlers,
    ...serveStart(core),
    ...serveControl(core),
    ...serveViews(core),
    ...serveSlashCommands(core),
    ...serveSetup(core),
    ...serveImports(core),
    ...serveSignIns(core),
    ...serveWorkflows(core),
    ...serveChanges(core),
    ...serveReview(core),
    ...serveShip(core),
    doctor: async ({ project }: ApiInput<'doctor'>) =>
      (await import('./doctor/examine')).examine(core, storedProject(project)),
    ...serveWorkspace(core),
    ...serveArchive(core),
    ...serveExtensions(core),
    ...serveExternal(core),
    testMachine: ({ name }: { name: string }) => core.machines.test(name),
  }
  const execute = (name: string, input: unknown) => handlers[name as ApiName](input as never)
  const closing = new AbortController()
  const relay = new Relay(core, ({ name, input }) => execute(name, input), closing.signal)

  function logDefect(error: unknown): void {
    if (!(error instanceof Refusal) && error !== CLOSING) core.log(detailOf(error))
  }

  async function pollStore(): Promise<void> {
    await ownership.recover()
    recoverChanges(core).catch(logDefect)
    if (!store.changedElsewhere()) return
    signals.everythingChanged()
    await relay.serveWaiting()
  }

  async function forgetUnsaved(): Promise<void> {
    const { conversations } = await handlers.overview({ limit: 10_000 })
    await Promise.all(conversations.map(({ key }) => forgetOutputs(core, key)))
  }

  async function close(): Promise<void> {
    closing.abort(CLOSING)
    store.stopWaiting()
    timers.forEach(clearInterval)
    await drivers.close()
    if (core.ephemeral) await forgetUnsaved().catch(logDefect)
    await Promise.all([ownership.close(), core.hosts.close(), core.machines.close(), core.extensions.close()])
    for (const part of [signals, core.config, store]) part.close()
  }

  async function call<N extends ApiName>(name: N, given: unknown): Promise<ApiOutput<N>> {
    closing.signal.throwIfAborted()
    if (!Object.hasOwn(api, name)) throw new Refusal(`There is no call "${name}".`)
    const { data, error } = api[name].input.safeParse(given)
    if (error) throw new Refusal(error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('\n'))
    try {
      const isCommand = name in treeCommands
      // What these carry is stored, and the person may have pasted a key into it.
      const input = isCommand || name.startsWith('start') ? mapFreeText(data, (text) => core.config.redact(text)) : data
      return (await (isCommand
        ? relay.submit(treeOf((input as { run: RunKey }).run), { name, input })
        : execute(name, input))) as ApiOutput<N>
    } catch (error) {
      logDefect(error)
      throw error
    }
  }

  await ownership.recover()
  await importOldCopies(core).catch(logDefect)
  await forgetAbandonedOutputs(core).catch(logDefect)
  await recoverChanges(core).catch(logDefect)
  // What fails in one round is tried again in the next.
  const every = (ms: number, task: () => Promise<void>) => setInterval(() => task().catch(logDefect), ms)
  const timers = [every(POLL_MS, pollStore), every(HOUSEKEEPING_MS, () => doHousekeeping(core, call))]
  timers.push(every(CLEAN_UP_MS, () => expireCopies(core)))
  if (core.attended) timers.push(setTimeout(() => warmUp(core).catch(logDefect), WARM_UP_MS))
  let closed: Promise<void> | undefined
  let deviceLimits: Promise<typeof import('./device-limits')> | undefined

  return {
    home: core.config.home,
    call,
    remote: remote.access,
    async callAs(caller, name, input) {
      deviceLimits ??= import('./device-limits')
      return (await deviceLimits).callAsDevice(core, caller, name, input, call)
    },
    notices: store.notices,
    commandEnvironment: () => core.config.commandEnvironment(),
    busy: () => drivers.busy,
    untilBackgroundEnds: () => drivers.untilBackgroundEnds(),
    subscribe: (listener) => signals.subscribe(listener),
    close: () => (closed ??= close()),
  }
}

const DAY_MS = 86_400_000

/** Work for when the engine is idle: bringing the search index up to date, and pruning, if the person turned that on. */
async function doHousekeeping(
  { store, config, drivers }: Parts<'store' | 'config' | 'drivers'>,
  call: Client['call'],
): Promise<void> {
  if (drivers.busy) return
  await store.search.catchUp()
  const { keepDays } = config.settings().history
  if (!keepDays) return
  const cutOff = Date.now() - keepDays * DAY_MS
  for (const run of store.conversations.restingSince(cutOff)) {
    // The person may have gone back to it while earlier ones were deleted.
    if (!store.conversations.restingSince(cutOff, run).length) continue
    // One with unapplied work in a worktree refuses, and so stays.
    await call('delete', { run }).catch(() => {})
  }
}
