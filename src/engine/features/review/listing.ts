// Which files a review has, and where the two sides of each are found. It reads no file's content.
import { createHash } from 'node:crypto'
import { join, posix } from 'node:path'
import type { FileVersion, Review, ReviewFile, ReviewSubject } from '../../../protocol/api/review'
import { messageOf } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { Run } from '../../../protocol/runs'
import { concernsFile, isSameVersion } from '../../../protocol/snapshots'
import type { Reviewed } from '../../../workspace/interface'
import type { StoredChange } from '../../store/file-changes'
import { byPath, shownPath, spansOf, withoutFolders } from '../changes/changes'
import { type ChangeParts, callGit } from '../changes/workspace'
import { hasSomethingToDecide, type Isolated, isIsolated, withWorktree, workOf } from '../worktrees/worktree'

export interface Entry {
  file: ReviewFile
  sides: Reviewed
  /** The recorded changes to it, oldest first. A subagent's worktree may have none. */
  changes: StoredChange[]
  root: string
}
type Listing = Omit<Review, 'files'> & { entries: Entry[] }

export const authorOf = ({ applied, run }: StoredChange): RunKey => applied?.at(-1)?.run ?? run

function entryOf(place: Run, root: string, sides: Reviewed, changes: StoredChange[], canRevert = true): Entry {
  const { path, location } = sides
  const steps = 'spans' in sides ? sides.spans : [sides]
  const [before, after] = [steps[0]?.before, steps.at(-1)?.after]
  const by = changes.length ? [...new Set(changes.map(authorOf).reverse())].reverse() : [place.key]
  const ids = steps.map((step) => [step.before, step.after])
  const version = createHash('sha1').update(JSON.stringify(ids)).digest('hex').slice(0, 16)
  const status = before ? (after ? 'modified' : 'deleted') : 'added'
  const file = { key: `${place.id}:${path}`, version, path, location, status, place: place.key, by, canRevert } as const
  return { file, sides, changes, root }
}

function recorded(place: Run, all: StoredChange[]): Entry[] {
  return byPath(all.filter(concernsFile).map(withoutFolders)).flatMap(([location, changes]) => {
    const spans = spansOf(changes)
      .map(({ first, last }) => ({ path: location, before: first.before, after: last.after }))
      .filter(({ before, after }) => !isSameVersion(before, after))
    const [first] = changes
    if (!first || isSameVersion(spans[0]?.before ?? null, spans.at(-1)?.after ?? null)) return []
    return entryOf(place, first.root, { path: shownPath(first), location, spans }, changes)
  })
}

async function inWorktree(parts: ChangeParts, run: Isolated, all: StoredChange[]): Promise<Entry[]> {
  const { state, repository, checkout, branch } = run.worktree
  // A pending worktree is locked for as long as its set-up takes.
  if (state === 'pending' || state === 'empty') return []
  const work = await withWorktree(parts, run.key, (now) => workOf(parts, now))
  if (!work) return []
  const changes = Map.groupBy(all, ({ path }) => path)
  const listed = await callGit(parts, 'listSnapshotChanges', {
    repository,
    from: branch?.baseCommit ?? work.base,
    to: work.result,
  })
  return listed.map((change) => {
    const location = join(checkout?.path ?? run.root, change.path)
    const isOpen = Boolean(checkout) && (state === 'open' || Boolean(branch))
    return entryOf(run, run.root, { ...change, location, repository }, changes.get(location) ?? [], isOpen)
  })
}

const compare = (a: string, b: string) => (a < b ? -1 : Number(a > b))
const byFolder = ({ file: a }: Entry, { file: b }: Entry) =>
  compare(posix.dirname(a.path), posix.dirname(b.path)) || compare(a.path, b.path)

async function list(parts: ChangeParts, { run: key, scope }: ReviewSubject): Promise<Listing> {
  const { runs, fileChanges } = parts.store
  const run = runs.get(key)
  const conversation = runs.get(run.conversation)
  const { messageId, root } = conversation
  const kept = fileChanges.ofConversation(conversation.key).filter(({ undone }) => !undone)
  const problems = fileChanges
    .gaps(conversation.key)
    .filter((gap) => scope === 'all' || (scope === 'run' ? gap.run === key : gap.messageId === messageId))
    .map(({ reason }) => reason)

  const main = scope === 'run' ? run : conversation
  const below = scope === 'run' ? [] : runs.descendants(conversation.key)
  const isolated = [main, ...below]
    .filter(isIsolated)
    .filter((one) => scope !== 'message' || one.messageId === messageId)
  const entries: Entry[] = []
  if (scope === 'message') {
    const changes = fileChanges.ofMessage(conversation, messageId, false).filter((change) => change.root === root)
    entries.push(...recorded(conversation, changes).sort(byFolder))
  } else if (!isIsolated(main)) {
    const changes = kept.filter((change) => (scope === 'run' ? change.run === key : change.root === root))
    entries.push(...recorded(main.root === root ? conversation : main, changes).sort(byFolder))
  }
  // Work that was applied shows in the folder that took it.
  const isShown = (one: Isolated) => (one === main ? scope !== 'message' : one.worktree.state === 'open')
  for (const one of isolated.filter(isShown)) {
    try {
      entries.push(...(await inWorktree(parts, one, kept)).sort(byFolder))
    } catch (error) {
      problems.push(`The worktree of ${one.label} could not be read. ${messageOf(error)}`)
    }
  }
  const worktrees = isolated
    .filter((run) => ['open', 'applied'].includes(run.worktree.state) || hasSomethingToDecide(run))
    .map((one) => one.key)
  return { entries, worktrees, problems: [...new Set(problems)] }
}

/** Makes listings, and keeps the latest few for the calls that ask about their files. */
export class Listings {
  private static readonly KEPT = 4
  private readonly recent = new Map<string, Map<string, Entry>>()

  constructor(private readonly parts: ChangeParts) {}

  async list({ run, scope }: ReviewSubject): Promise<Review> {
    const { entries, ...rest } = await list(this.parts, { run, scope })
    this.recent.delete(`${scope} ${run}`)
    this.recent.set(`${scope} ${run}`, new Map(entries.map((entry) => [entry.file.key, entry])))
    for (const old of [...this.recent.keys()].slice(0, -Listings.KEPT)) this.recent.delete(old)
    return { ...rest, files: entries.map(({ file }) => file) }
  }

  /** Undefined for a file that is no longer at that version. */
  async find(subject: ReviewSubject, files: FileVersion[]): Promise<(Entry | undefined)[]> {
    const look = () =>
      files.map(({ key, version }) => {
        const entry = this.recent.get(`${subject.scope} ${subject.run}`)?.get(key)
        return entry?.file.version === version ? entry : undefined
      })
    if (look().includes(undefined)) await this.list(subject)
    return look()
  }
}
