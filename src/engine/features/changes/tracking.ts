import { randomUUID } from 'node:crypto'
import { basename } from 'node:path'
import { messageOf } from '../../../protocol/errors'
import type { Run } from '../../../protocol/runs'
import { isSameVersion, type Version } from '../../../protocol/snapshots'
import type { Seen } from '../../../workspace/interface'
import type { Parts } from '../../runtime/runtime'
import type { Session } from '../../runtime/session'
import type { Author, Change } from '../../store/file-changes'
import type { Store, Tx } from '../../store/store'
import { type ChangeParts, callGit, callWorkspace, copyScope } from './workspace'

// Who changed which file. The workspace reads the files; what was seen, and by whom it was changed, is known only here.

/** How long a folder that could not be scanned is left alone. */
const RETRY_MS = 300_000

interface Command {
  author: Author
  line: string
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
  private scannedAt = 0
  private lastScan: Promise<void> = Promise.resolve()
  private nextScan: Promise<void> | undefined
  private failure: { reason: string; at: number } | undefined

  constructor(
    private readonly parts: ChangeParts,
    private readonly root: string,
    private readonly project: string,
  ) {}

  async files<T>(author: Author, paths: string[], action: () => Promise<T>): Promise<T> {
    let begun: Change[] | undefined
    await this.betweenScans(author, async () => {
      begun = await this.observe(paths)
      for (const path of paths) this.editing.add(path)
      if (this.scannedAt) await this.creditCommands(begun.filter(({ before }) => before))
    })
    if (!begun) return action()
    const found = new Map(begun.map(({ path, after }) => [path, after]))
    try {
      return await action()
    } finally {
      await this.betweenScans(author, async () => {
        for (const path of paths) this.editing.delete(path)
        const ended = await this.observe(paths)
        await this.record(
          author,
          ended.map((change) => ({ ...change, before: found.get(change.path) ?? null })),
        )
      })
    }
  }

  async command<T>(author: Author, line: string, action: () => Promise<T>): Promise<T> {
    if (!(await this.scanFor(author))) return action()
    const command = { author, line, ended: false }
    this.commands.add(command)
    try {
      return await action()
    } finally {
      command.ended = true
      await this.scanFor(author)
      this.commands.delete(command)
    }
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
        await this.creditCommands(await this.changesSinceScan())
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

  private async changesSinceScan(): Promise<Change[]> {
    const { parts, root, project, cachedAs: base, scannedAt: since } = this
    const record = { base, id: randomUUID(), updates: [...(base ? this.unsent : this.known)] }
    this.unsent.clear()
    this.cachedAs = null
    const found = await callGit(parts, 'scanRoot', { ...copyScope(parts.config), root, project, since, record })
    if (!found && base) return this.changesSinceScan()
    if (!found) throw new Error('The workspace did not scan the folder.')
    this.cachedAs = record.id
    this.scannedAt = found.startedAt
    return found.files.flatMap(({ path, seen, predates }) => {
      if (this.editing.has(path)) return []
      const change = this.update(path, seen)
      return change.before || !predates ? change : []
    })
  }

  /** Looks at these files, and says how each differs from when it was last seen. */
  private async observe(paths: string[]): Promise<Change[]> {
    const { parts, project } = this
    const seen = await callWorkspace(parts, 'observeFiles', { ...copyScope(parts.config), project, paths })
    return paths.map((path, index) => this.update(path, seen[index] ?? null))
  }

  private update(path: string, seen: Seen | null): Change {
    const before = this.known.get(path)?.version ?? null
    if (seen) this.known.set(path, seen)
    else this.known.delete(path)
    this.unsent.set(path, seen)
    return { path, before, after: seen?.version ?? null }
  }

  /** Among commands that ran side by side this is a guess: one that names the file, else one that has just ended. */
  private async creditCommands(changes: Change[]): Promise<void> {
    const commands = [...this.commands]
    const credited = Map.groupBy(changes, ({ path }) => {
      const naming = commands.filter(({ line }) => line.includes(basename(path)))
      const likely = naming.length ? naming : commands
      return likely.find(({ ended }) => ended) ?? likely.at(-1)
    })
    await Promise.all([...credited].map(([command, own]) => command && this.record(command.author, own)))
  }

  /** A version whose content could not be archived is recorded as one of which there is no copy. */
  private async record(author: Author, seen: Change[]): Promise<void> {
    const changes = seen.filter(({ before, after }) => !isSameVersion(before, after))
    if (!changes.length) return
    const { project, conversation } = author
    const ids = changes.flatMap(({ before, after }) => [before, after].flatMap((one) => (one?.saved ? one.id : [])))
    const request = { home: this.parts.config.home, project, conversation, ids }
    const failed = new Set(await callWorkspace(this.parts, 'archiveVersions', request).catch(() => ids))
    const kept = (version: Version | null) =>
      version && failed.has(version.id) ? { ...version, saved: false } : version
    this.writeInBackground((tx) => {
      for (const { path, before, after } of changes)
        tx.fileChanges.add(author, { path, before: kept(before), after: kept(after) })
    })
  }

  private recordGap(author: Author, reason: string): void {
    this.writeInBackground((tx) => tx.fileChanges.addGap(author, reason))
  }

  /** Writes commit in order, so this one is in no later than the action's result. */
  private writeInBackground(change: (tx: Tx) => void): void {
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
  if (path !== undefined) return trackFiles(session.runtime, run, [path], action)
  const lines = [...session.calls.values()].map(({ input }) => input.command ?? '')
  return watchOf(session.runtime, run).command(run, lines.join('\n'), action)
}

export function trackFiles<T>(
  parts: ChangeParts,
  author: Author,
  paths: string[],
  action: () => Promise<T>,
): Promise<T> {
  return parts.ephemeral ? action() : watchOf(parts, author).files(author, paths, action)
}

/** Takes the locks in one order, so that two takers cannot block each other. */
export function withFileLocks<T>({ scheduler }: ChangeParts, paths: string[], task: () => Promise<T>): Promise<T> {
  const sorted = [...new Set(paths)].sort()
  return sorted.reduceRight((inner, path) => () => scheduler.files.run(path, inner), task)()
}

/** For a root that is being removed. */
export function stopWatching(parts: ChangeParts, root: string): void {
  watches.get(parts.store)?.delete(root)
}

/** After a conversation is deleted: removes the copies of the files that it changed or saw. */
export async function forgetChanges(
  parts: Parts<'config' | 'hosts' | 'drivers'>,
  { key, project }: Run,
): Promise<void> {
  // Other conversations' commands may need the project's copies at this moment. The next delete clears them then.
  const unused = parts.drivers.busy ? undefined : project
  await callWorkspace(parts, 'removeCopies', { home: parts.config.home, conversation: key, project: unused })
}
