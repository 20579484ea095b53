// The copy of a worktree on another machine. The worktree here is the original: each call that writes there is answered only once
// its changes have landed in it. So a copy can be lost at any moment, and Changes, Apply and forks need not know of it.
import { hash } from 'node:crypto'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { ToolResult } from '../../../protocol/messages'
import type { Run, RunMachine } from '../../../protocol/runs'
import { listPaths } from '../../../protocol/text'
import { orAbort } from '../../../system/abort'
import { clip } from '../../../system/clip'
import { KeyedLock } from '../../../system/keyed-lock'
import { type CopyName, machineFolders } from '../../../workspace/interface'
import type { Config } from '../../config/config'
import { modeOf } from '../../policy/policy'
import { HostLost } from '../../runtime/hosts/host'
import { policyOf } from '../../runtime/run-policy'
import { type ChangeParts, callGit } from '../changes/workspace'
import type { Description } from './connection'
import type { Lease, Machine } from './machine'
import { Paths } from './paths'

export interface Link extends Lease {
  about: Description
}

export interface Copy extends Link {
  id: CopyName
  paths: Paths
  port: number
  /** The tree that both sides last agreed on, and what the worktree here then was with its withheld files. */
  tree: string
  whole: string
}

/** What a mirror needs of its placement. */
interface Stay {
  over: AbortSignal
  link(): Promise<Link>
  show(patch: Partial<RunMachine>): void
}

export function copyNameOf({ tree, id }: Run, repository: string): CopyName {
  return { project: hash('sha256', repository).slice(0, 16), name: `${tree}-${id}` }
}

export function environmentOn(config: Config, machine: Machine, about: Description, isUnapproved: boolean) {
  const given = Object.entries(machine.settings.env).map(([name, value]) => [name, config.expand(value)])
  return config.withoutWithheld({ ...about.env, ...Object.fromEntries(given) }, isUnapproved)
}

export class Mirror {
  /** Set while it is open. */
  copy: Copy | undefined
  private copying: Promise<Copy> | undefined
  private readonly lock = new KeyedLock()
  private hasOpened = false
  /** The copy has changes that did not land. */
  isAhead = false

  constructor(
    private readonly parts: ChangeParts,
    private readonly machine: Machine,
    private readonly owner: RunKey,
    private readonly stay: Stay,
  ) {}

  /** The connection is lost, so the copy has to be opened anew. */
  forget(): void {
    this.copying = this.copy = undefined
  }

  /** Opens the copy, or sends it what has changed in the worktree by other hands, as by an apply. */
  async refresh(): Promise<void> {
    const wasOpen = this.copy
    const copy = await this.open()
    if (copy !== wasOpen) return
    await this.inTurn(async () => {
      const sent = await this.send(copy, copy.id, copy.whole)
      if (!sent) return
      await copy.connection.call('updateCopy', { ...copy.id, from: copy.tree, to: sent.tree, withheld: sent.withheld })
      Object.assign(copy, { tree: sent.tree, whole: sent.whole })
    })
  }

  /** Before a run ends: brings home what its jobs have written since its last call, and names what cannot come. */
  async finish(signal: AbortSignal): Promise<void> {
    if (!this.copy) return
    await orAbort(this.bringHome(this.copy), signal).catch((error) => {
      if (!this.isAhead || signal.aborted) return
      const kept = this.copy ? ` They are still in ${this.copy.paths.there(this.original().location.path)}.` : ''
      return this.tell({
        problem: `Some changes on ${this.machine.name} did not come home. ${messageOf(error)}${kept}`,
      })
    })
    const { copy } = this
    if (!copy || this.isAhead) return
    const left = await orAbort(copy.connection.call('leftInCopy', copy.id), signal).catch(() => [])
    if (!left.length) return
    const folder = machineFolders(copy.about.base).copy(copy.id.name)
    const names = clip(listPaths(left), 1000)
    await this.tell({
      problem: `Git does not see these files, so they stay on ${this.machine.name} for 14 days, in ${folder}: ${names}.`,
    })
  }

  async withChangesHome(copy: Copy, result: ToolResult): Promise<ToolResult> {
    try {
      await this.bringHome(copy)
      return result
    } catch (error) {
      if (error instanceof HostLost) throw error
      const note = `[The changed files could not be brought home from ${this.machine.name}. ${messageOf(error)}]`
      return { ...result, text: `${result.text}\n${note}`, isError: true }
    }
  }

  private bringHome(copy: Copy): Promise<void> {
    return this.inTurn(async () => {
      try {
        const changes = await copy.connection.call('collectCopy', { ...copy.id, from: copy.tree })
        if (changes && !this.stay.over.aborted) {
          const range = { from: copy.tree, to: changes.tree, pack: changes.pack }
          const { before, after } = await callGit(this.parts, 'landChanges', { ...this.original(), ...range })
          copy.tree = changes.tree
          // Otherwise the worktree has changes of its own, which the next refresh must still notice.
          if (before === copy.whole) copy.whole = after
        }
        this.isAhead = false
      } catch (error) {
        this.isAhead ||= !(error instanceof HostLost)
        throw error
      }
    })
  }

  private inTurn<T>(task: () => Promise<T>): Promise<T> {
    return this.lock.run('files', task)
  }

  original() {
    const { worktree } = this.parts.store.runs.get(this.owner)
    if (!worktree?.checkout) throw new Refusal('The worktree of this run is gone.')
    return { repository: worktree.repository, location: worktree.checkout }
  }

  /** The copy, once no transfer is under way. A connection that is lost before a call has left costs that call nothing. */
  async opened(): Promise<Copy> {
    for (;;) {
      const copy = await this.open()
      await this.inTurn(async () => {})
      if (!copy.connection.lost) return copy
    }
  }

  private async open(): Promise<Copy> {
    for (;;) {
      this.copying ??= this.stay.link().then((link) => this.inTurn(() => this.openCopy(link)))
      const attempt = this.copying
      try {
        return await attempt
      } catch (error) {
        if (this.copying === attempt) this.copying = undefined
        if (!(error instanceof HostLost)) throw new Refusal(messageOf(error))
      }
    }
  }

  private async openCopy(link: Link): Promise<Copy> {
    const { config, store } = this.parts
    const { connection, about } = link
    const { name, settings } = this.machine
    const run = store.runs.get(this.owner)
    const { repository, location } = this.original()
    const id = copyNameOf(run, repository)
    const folders = machineFolders(about.base)
    const paths = new Paths([
      [location.path, folders.copy(id.name)],
      [repository, folders.repository(id.project)],
      [config.home, folders.home],
    ])
    const command = settings.setup ?? config.settings(run.project).worktree.setup
    // As for a worktree's set-up: the command is the person's, but the scripts that it runs may be an agent's.
    const inWorktree = run.worktree?.from !== run.project || run.turns > 1
    const confined = ['auto', 'read-only'].includes(modeOf({ ...policyOf(this.parts, this.owner), inWorktree }))
    const setup = command ? { command, confined, env: environmentOn(config, this.machine, about, confined) } : undefined
    try {
      this.stay.show({ step: `Sending the project to ${name}`, hasFolder: true })
      const sent = await this.send(link, id)
      if (!sent) throw new Error('The worktree has no tree.')
      const { tree, whole, withheld } = sent
      const request = { ...id, run: this.owner, tree, withheld, prefix: run.worktree?.prefix ?? '', setup }
      const progress = (step: string) => this.stay.show({ step: `On ${name}: ${step}` })
      const { port, isNew, problem } = await connection.call('openCopy', request, {
        progress,
        signal: this.stay.over,
      })
      if (connection.lost) throw connection.lost
      const failure =
        problem &&
        `The set-up command failed on ${name}: ${clip(config.redact(config.redactUnapproved(problem, [])), 1500)}`
      const news = [
        failure,
        isNew && withheld.length && `These hold secrets, and were not sent to ${name}: ${listPaths(withheld)}.`,
        isNew &&
          (this.hasOpened || run.turns > 1) &&
          `You have a new folder on ${name}. Files that git ignores are gone.`,
      ]
      void this.tell({ news: news.filter(Boolean).join('\n'), problem: failure })
      this.hasOpened = true
      this.isAhead = false
      this.copy = { ...link, id, paths, port, tree, whole }
      return this.copy
    } catch (error) {
      if (error instanceof HostLost) throw error
      throw new Refusal(`The project could not be sent to the machine "${name}". ${messageOf(error)}`)
    } finally {
      this.stay.show({ step: undefined })
    }
  }

  /** Gives the machine the objects of the worktree as it is now, unless that is still `unless`. */
  private async send({ connection }: Link, { project }: CopyName, unless?: string) {
    const { parts } = this
    const original = this.original()
    const { repository } = original
    const secrets = { keys: parts.config.keyDigests(), userHome: parts.config.userHome }
    const sent = await callGit(parts, 'treeToSend', { ...original, ...secrets, unless })
    if (!sent) return undefined
    const { tree } = sent
    await this.machine.sending.run(project, async () => {
      const known = await connection.call('knownTrees', { project, tree })
      if (known.includes(tree)) return
      for (const ids of await callGit(parts, 'objectsToSend', { repository, tree, known }))
        await connection.call('takePack', { project, pack: await callGit(parts, 'packObjects', { repository, ids }) })
      await connection.call('keepTree', { project, tree })
    })
    return sent
  }

  /** The run hears `news` before its next turn. The person and its parent see a `problem`. */
  private async tell({ news, problem }: { news?: string; problem?: string }): Promise<void> {
    if (!news && !problem) return
    const joined = (...texts: (string | undefined)[]) => [...new Set(texts)].filter(Boolean).join('\n') || undefined
    await this.parts.store
      .write((tx) =>
        tx.runs.update(this.owner, ({ worktree }) => ({
          worktree: worktree && {
            ...worktree,
            news: joined(worktree.news, news),
            problem: joined(worktree.problem, problem),
          },
        })),
      )
      .catch(() => {})
  }
}
