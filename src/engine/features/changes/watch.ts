import { basename } from 'node:path'
import { messageOf } from '../../../protocol/errors'
import type { Runtime } from '../../runtime/runtime'
import type { Author, Change, Version } from '../../store/file-changes'
import type { Tx } from '../../store/store'
import { archived, archiveOf, isSame, poolOf } from './contents'
import { FolderState } from './folder-state'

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
 */
export class Watch {
  private readonly state: FolderState
  private readonly commands = new Set<Command>()
  private lastScan: Promise<unknown> = Promise.resolve()
  private nextScan: Promise<void> | undefined
  private failure: { reason: string; at: number } | undefined

  constructor(
    readonly core: Runtime,
    root: string,
    project: string,
  ) {
    this.state = new FolderState(core, root, project)
  }

  async files<T>(author: Author, paths: string[], action: () => Promise<T>): Promise<T> {
    const { state } = this
    const begun = new Map<string, Version | null>()
    for (const path of paths) {
      this.attempt(author, () => {
        const isKnown = state.knows(path)
        const sinceScan = state.observe(path)
        if (isKnown) this.creditCommand(sinceScan)
        begun.set(path, sinceScan.after)
        state.editing.add(path)
      })
    }
    try {
      return await action()
    } finally {
      for (const [path, before] of begun) {
        state.editing.delete(path)
        this.attempt(author, () => this.record(author, { ...state.observe(path), before }))
      }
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
    this.nextScan ??= this.lastScan.then(async () => {
      this.nextScan = undefined
      try {
        await this.state.scan((change) => this.creditCommand(change))
      } catch (error) {
        this.failure = { reason: messageOf(error), at: Date.now() }
      }
    })
    this.lastScan = this.nextScan
    return this.nextScan
  }

  /** Among commands that ran side by side this is a guess: one that names the file, else one that has just ended. */
  private creditCommand(change: Change): void {
    const commands = [...this.commands]
    const naming = commands.filter(({ line }) => line.includes(basename(change.path)))
    const likely = naming.length ? naming : commands
    const command = likely.find(({ ended }) => ended) ?? likely.at(-1)
    if (command) this.record(command.author, change)
  }

  private record(author: Author, { path, before, after }: Change): void {
    if (isSame(before, after)) return
    const folders = [poolOf(this.core, author.project), archiveOf(this.core, author.conversation)] as const
    const change = { path, before: archived(before, ...folders), after: archived(after, ...folders) }
    this.note((tx) => tx.fileChanges.add(author, change))
  }

  private attempt(author: Author, step: () => void): void {
    try {
      step()
    } catch (error) {
      this.recordGap(author, `An edit was not tracked. ${messageOf(error)}`)
    }
  }

  private recordGap(author: Author, reason: string): void {
    this.note((tx) => tx.fileChanges.addGap(author, reason))
  }

  /** Writes commit in order, so this one is in no later than the action's result. */
  private note(change: (tx: Tx) => void): void {
    this.core.store.write(change).catch(() => {})
  }
}
