import { randomUUID } from 'node:crypto'
import { messageOf } from '../../../protocol/errors'
import { type Change, isSameVersion, type Version } from '../../../protocol/snapshots'
import { foldersAbove } from '../../../system/paths'
import type { Seen } from '../../../workspace/interface'
import type { Session } from '../../runtime/session'
import type { Author } from '../../store/file-changes'
import { PULSE_MS } from '../../store/open-changes'
import type { NotAsync, Store, Tx } from '../../store/store'
import { type FoundChange, namesFile, recordable, surelyBy, withoutKnownWrites } from './attribution'
import { type ChangeParts, callGit, callWorkspace, copyScope } from './workspace'

// Who changed which file. The workspace reads the files; what was seen, and by whom it was changed, is known only here.

/** How long a folder that could not be scanned is left alone. */
const RETRY_MS = 300_000

interface Command {
  author: Author
  line: string
  startedAt: number
  ended: boolean
}

/**
 * Tells who changed what in one root. Each change is seen once, however many runs share the root. What changes while no
 * command runs is the person's, and is not recorded. Tracking never fails an action: it records a gap instead.
 *
 * Edits look at their files side by side, but a scan overlaps with nothing, so no answer is older than the one before it.
 */
class Watch {
  /** The files as they were last seen. */
  private readonly known = new Map<string, Seen>()
  /** The id under which the workspace has cached `known`, and what has changed since. */
  private cachedAs: string | null = null
  private readonly unsent = new Map<string, Seen | null>()
  /** Files that an edit is changing. A scan passes them over, since the edit records them. */
  private readonly editing = new Set<string>()
  private readonly commands = new Set<Command>()
  private readonly observing = new Set<Promise<void>>()
  /** The workspace's log of the scans, from which a command that was cut off is recorded. */
  private readonly log = randomUUID()
  private logLength = 0
  private logUsers = 0
  private scannedAt = 0
  private lastScan: Promise<void> = Promise.resolve()
  private nextScan: Promise<void> | undefined
  private failure: { reason: string; at: number } | undefined

  constructor(
    private readonly parts: ChangeParts,
    private readonly root: string,
    readonly project: string,
  ) {}

  /** Keeps scans off these paths while `action` changes them. With `isRecorded`, the changes are the author's. */
  async files<T>(author: Author, paths: string[], isRecorded: boolean, action: () => Promise<T>): Promise<T> {
    const id = randomUUID()
    const folders = isRecorded ? [...foldersAbove(paths, this.root)] : []
    let found: Map<string, Version | null> | undefined
    await this.betweenScans(author, async () => {
      const seen = await this.look([...paths, ...folders])
      const begun = paths.map((path, index) => this.update(path, seen[index] ?? null))
      const missing = folders.filter((_, index) => !seen[paths.length + index])
      found = new Map([
        ...begun.map(({ path, after }) => [path, after] as const),
        ...missing.map((path) => [path, null] as const),
      ])
      for (const path of found.keys()) this.editing.add(path)
      if (this.scannedAt)
        await this.creditCommands(
          begun.filter(({ before }) => before),
          this.scannedAt,
        )
    })
    if (!found) return action()
    const [before, since] = [[...found], Date.now()]
    if (isRecorded)
      this.writeInBackground((tx) => tx.openChanges.open({ kind: 'edit', id, author, since, found: before }))
    try {
      return await action()
    } finally {
      await this.betweenScans(author, async () => {
        for (const [path] of before) this.editing.delete(path)
        const seen = await this.look(before.map(([path]) => path))
        const ended = before.map(([path, version], index) => ({
          ...this.update(path, seen[index] ?? null),
          before: version,
        }))
        const changes = isRecorded ? await recordable(this.parts, author, ended) : []
        this.writeInBackground((tx) => {
          for (const change of changes) {
            tx.fileChanges.noteWrite(change.path, change.after, since)
            tx.fileChanges.add(author, change)
          }
        })
      })
      if (isRecorded) this.writeInBackground((tx) => tx.openChanges.close(id))
    }
  }

  async command<T>(author: Author, line: string, action: () => Promise<T>): Promise<T> {
    const [id, command] = [randomUUID(), { author, line, startedAt: 0, ended: false }]
    this.logUsers++
    try {
      if (!(await this.scanFor(author))) return await action()
      const { log, logLength, scannedAt: since } = this
      command.startedAt = Date.now()
      this.commands.add(command)
      this.writeInBackground((tx) =>
        tx.openChanges.open({
          kind: 'command',
          id,
          author,
          since,
          log,
          logLength,
          aliveAt: command.startedAt,
          lastChange: tx.fileChanges.lastId(),
        }),
      )
      const pulse = setInterval(() => this.writeInBackground((tx) => tx.openChanges.noteAlive(id)), PULSE_MS)
      try {
        return await action()
      } finally {
        clearInterval(pulse)
        command.ended = true
        await this.scanFor(author)
        this.commands.delete(command)
        this.writeInBackground((tx) => tx.openChanges.close(id))
      }
    } finally {
      this.logUsers--
    }
  }

  /** Unless a command is under way. The next scan begins the log anew. */
  closeLog(): Promise<void> {
    if (this.logUsers || !this.logLength) return Promise.resolve()
    const { parts, project, log } = this
    this.logLength = 0
    const close = () => callWorkspace(parts, 'closeLog', { home: parts.config.home, project, log })
    // One that stays is removed by a later clean-up.
    this.lastScan = this.lastScan.then(close).then(
      () => {},
      () => {},
    )
    return this.lastScan
  }

  private async scanFor(author: Author): Promise<boolean> {
    if (this.failure && Date.now() - this.failure.at > RETRY_MS) this.failure = undefined
    if (!this.failure) await this.scan()
    if (this.failure) this.recordGap(author, `Changes made by commands were not tracked. ${this.failure.reason}`)
    return !this.failure
  }

  /** A scan that begins after this call. All who ask meanwhile share it. */
  private scan(): Promise<void> {
    this.nextScan ??= Promise.all([this.lastScan, ...this.observing]).then(async () => {
      this.nextScan = undefined
      try {
        const since = this.scannedAt
        await this.creditCommands(await this.changesSinceScan(), since)
      } catch (error) {
        this.failure = { reason: messageOf(error), at: Date.now() }
      }
    })
    this.lastScan = this.nextScan
    return this.nextScan
  }

  private async betweenScans(author: Author, step: () => Promise<void>): Promise<void> {
    const done = this.lastScan
      .then(step)
      .catch((error) => this.recordGap(author, `An edit was not tracked. ${messageOf(error)}`))
    this.observing.add(done)
    await done
    this.observing.delete(done)
  }

  private async changesSinceScan(): Promise<FoundChange[]> {
    const { parts, root, project, log, cachedAs: base, scannedAt: since } = this
    const record = { base, id: randomUUID(), updates: [...(base ? this.unsent : this.known)] }
    this.unsent.clear()
    this.cachedAs = null
    const found = await callGit(parts, 'scanRoot', { ...copyScope(parts.config, project), root, since, log, record })
    if (!found && base) return this.changesSinceScan()
    if (!found) throw new Error('The workspace did not scan the folder.')
    this.cachedAs = record.id
    this.scannedAt = found.startedAt
    this.logLength = found.logLength
    return found.files.flatMap(({ path, seen, origin, changedAt }) => {
      if (this.editing.has(path)) return []
      const change = this.update(path, seen)
      return change.before || origin !== 'unchanged'
        ? { ...change, changedAt, arrived: origin === 'elsewhere' || undefined }
        : []
    })
  }

  private look(paths: string[]): Promise<(Seen | null)[]> {
    return callWorkspace(this.parts, 'observeFiles', { ...copyScope(this.parts.config, this.project), paths })
  }

  private update(path: string, seen: Seen | null): Change {
    const before = this.known.get(path)?.version ?? null
    if (seen) this.known.set(path, seen)
    else this.known.delete(path)
    this.unsent.set(path, seen)
    return { path, before, after: seen?.version ?? null }
  }

  /** Among commands that ran side by side this is a guess: one that names the file, else one that has just ended. */
  private async creditCommands(changes: FoundChange[], since: number): Promise<void> {
    const commands = [...this.commands]
    if (!commands.length) return
    const credited = Map.groupBy(changes, ({ path }) => {
      const naming = commands.filter(({ line }) => namesFile(line, path))
      const likely = naming.length ? naming : commands
      return (likely.find(({ ended }) => ended) ?? likely.at(-1)) as Command
    })
    for (const [{ author, line, startedAt }, found] of credited) {
      const own = await recordable(
        this.parts,
        author,
        found.map((change) => withoutKnownWrites(this.parts.store, change, since)),
      )
      const foundAt = Date.now()
      if (!own.length) continue
      const isSure = await surelyBy(line, startedAt)
      this.writeInBackground((tx) => {
        for (const { changedAt, ...change } of own) {
          // Another engine may have recorded its write only now.
          if (isSameVersion(withoutKnownWrites(tx, change, since).before, change.after)) continue
          tx.fileChanges.add(author, { ...change, foundAt, unsure: !isSure({ ...change, changedAt }) || undefined })
        }
      })
    }
  }

  private recordGap(author: Author, reason: string): void {
    this.writeInBackground((tx) => tx.fileChanges.addGap(author, reason))
  }

  /** Writes commit in order, so this one is in no later than the action's result. */
  private writeInBackground(change: (tx: Tx) => NotAsync): void {
    this.parts.store.write(change).catch(() => {})
  }
}

const watches = new WeakMap<Store, Map<string, Watch>>()

function watchOf(parts: ChangeParts, { root, project }: Author): Watch {
  const byRoot = watches.get(parts.store) ?? new Map<string, Watch>()
  const watch = byRoot.get(root) ?? new Watch(parts, root, project)
  watches.set(parts.store, byRoot.set(root, watch))
  return watch
}

/** Records what `action` changes: the file at this real path or, for a command, any unignored file in the run's root. */
export function tracked<T>(session: Session, path: string | undefined, action: () => Promise<T>): Promise<T> {
  if (session.runtime.ephemeral) return action()
  const run = session.run()
  if (path !== undefined) return watchOf(session.runtime, run).files(run, [path], true, action)
  const lines = [...session.calls.values()].map(({ input }) => input.command ?? '')
  return watchOf(session.runtime, run).command(run, lines.join('\n'), action)
}

/** For a write that records itself: no command under way is credited with it. */
export function untracked<T>(
  parts: ChangeParts,
  author: Author,
  paths: string[],
  action: () => Promise<T>,
): Promise<T> {
  return parts.ephemeral ? action() : watchOf(parts, author).files(author, paths, false, action)
}

/** Takes the locks in one order, so that two takers cannot block each other. */
export function withFileLocks<T>({ scheduler }: ChangeParts, paths: string[], task: () => Promise<T>): Promise<T> {
  const sorted = [...new Set(paths)].sort()
  return sorted.reduceRight((inner, path) => () => scheduler.files.run(path, inner), task)()
}

/** For a root that is being removed. */
export function stopWatching(parts: ChangeParts, root: string): void {
  void watches.get(parts.store)?.get(root)?.closeLog()
  watches.get(parts.store)?.delete(root)
}

/** Lets go of the copies that were only held in case of a crash, in one project or in all. */
export async function closeLogs(parts: ChangeParts, project?: string): Promise<void> {
  for (const watch of watches.get(parts.store)?.values() ?? [])
    if (!project || watch.project === project) await watch.closeLog()
}
