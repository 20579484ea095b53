// Merging a worktree's work into a checkout, as plain changes to its files.
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { messageOf, Refusal } from '../../protocol/errors'
import { listPaths } from '../../protocol/text'
import { entryAt, inSlices, MAX_SAVED_BYTES, removeFile, replaceFile, signatureOf } from './files'
import { changesBetween, type Git, LINK, merge, SUBMODULE, withScratch } from './git'
import type { Params, Result, TreeChange } from './methods'
import { snapshotOf, withStaged } from './snapshots'
import { storeGitIn } from './store'

const isLink = ({ after }: TreeChange) => after?.mode === LINK
const withEnding = (text: string, ending: string) => text.replace(/\r?\n/g, ending)

function nothingApplied(error: unknown): never {
  throw new Refusal(`Nothing was applied. ${messageOf(error)}`)
}

export function planApply({ location, ancestry, work, ...scope }: Params<'planApply'>): Promise<Result<'planApply'>> {
  return withStaged(scope, location, async (staged) => {
    const { git, tree: from } = staged
    const { tree: to, conflicts } = await merge(git, await snapshotOf(staged, ancestry), work)
    if (conflicts.length) return { plan: null, conflicts }
    const changes = await changesBetween(git, from, to)
    assertUnobstructed(location.path, changes)
    const garbled = changes.find(({ path }) => path.includes('\ufffd'))
    if (garbled)
      throw new Refusal(`Nothing was applied: the name ${garbled.path} is not UTF-8. Rename that file first.`)
    const signatures: string[] = []
    await inSlices(changes, ({ path }) => signatures.push(signatureOf(entryAt(join(location.path, path)))))
    // Fails if a file is no longer as it was staged, so the signatures are those of the files that were merged.
    await git.run(['read-tree', '--dry-run', '-m', '-u', from, to]).catch(nothingApplied)
    return { plan: { from, to, changes, signatures }, conflicts }
  })
}

/** Git would overwrite an ignored file that stands where a new file or its folder goes. */
function assertUnobstructed(folder: string, changes: TreeChange[]): void {
  const leaving = new Set(changes.flatMap(({ path, after }) => (after ? [] : join(folder, path))))
  const willBeEmpty = (path: string) =>
    readdirSync(path, { recursive: true, withFileTypes: true }).every(
      (entry) => entry.isDirectory() || leaving.has(join(entry.parentPath, entry.name)),
    )
  const isBlocked = (path: string, needsFolder: boolean): boolean => {
    if (path === folder || leaving.has(path)) return false
    const entry = entryAt(path)
    if (!entry) return isBlocked(dirname(path), true)
    if (!entry.isDirectory()) return true
    return needsFolder ? isBlocked(dirname(path), true) : !willBeEmpty(path)
  }
  const blocked = changes.flatMap(({ path, before }) => (!before && isBlocked(join(folder, path), false) ? path : []))
  if (blocked.length) {
    throw new Refusal(
      `Nothing was applied: files that git does not see are in the way of ${listPaths(blocked)}. Move them, and apply again.`,
    )
  }
}

/**
 * Git would delete each file before it made the new one, and reset its permissions and line endings. So git writes
 * elsewhere, and then each file is swapped whole.
 */
export async function applyPlan({ location, plan, ...scope }: Params<'applyPlan'>) {
  const [git, folder] = [await storeGitIn(scope, location), location.path]
  const planned = new Map(plan.changes.map(({ path }, index) => [path, plan.signatures[index]]))
  const files = plan.changes.filter(({ before, after }) => (after ?? before)?.mode !== SUBMODULE)
  // Links come last, so that nothing is written through one where letter case does not tell names apart.
  const arriving = files.filter(({ after }) => after).sort((a, b) => Number(isLink(a)) - Number(isLink(b)))
  const leaving = files.filter(({ after }) => !after)
  return withScratch(async (scratch) => {
    const [old, fresh] = [join(scratch, 'old'), join(scratch, 'fresh')]
    const edited = arriving.filter(({ before }) => before)
    await Promise.all([render(git, plan.from, edited, old), render(git, plan.to, arriving, fresh)]).catch(
      nothingApplied,
    )

    const remaining: TreeChange[] = []
    const changed: string[] = []
    await inSlices([...leaving, ...arriving], (change) => {
      const { path, after } = change
      const signature = signatureOf(entryAt(join(folder, path)))
      if (signature === planned.get(path)) remaining.push(change)
      else if (after ? !isAlike(join(folder, path), join(fresh, path)) : signature) changed.push(path)
    })
    const problem = changed.length ? `these files changed meanwhile: ${listPaths(changed)}` : undefined
    if (problem && remaining.length + changed.length === files.length)
      throw new Refusal(`Nothing was applied: ${problem}. Apply again.`)
    try {
      if (problem) throw new Error(problem)
      await inSlices(remaining, (change) =>
        change.after ? writeChange(change, folder, old, fresh) : removeFile(join(folder, change.path), folder),
      )
    } catch (error) {
      throw new Refusal(`The work was applied only in part: ${messageOf(error)}. Put that right, and apply again.`)
    }
    return null
  })
}

/** Whether a file is already what `writeChange` makes of `source`, as after an interrupted call. */
function isAlike(path: string, source: string): boolean {
  const [present, made] = [entryAt(path), lstatSync(source)]
  if (made.isSymbolicLink()) return Boolean(present?.isSymbolicLink()) && readlinkSync(path) === readlinkSync(source)
  const textOf = (file: string) => withEnding(readFileSync(file, 'latin1'), '\n')
  if (!present?.isFile() || (present.mode ^ made.mode) & 0o100) return false
  return made.size > MAX_SAVED_BYTES ? readFileSync(path).equals(readFileSync(source)) : textOf(path) === textOf(source)
}

/** Writes these files of a tree into a new folder, as a checkout would have them. */
async function render(git: Git, tree: string, files: TreeChange[], folder: string): Promise<void> {
  if (!files.length) return
  mkdirSync(folder)
  const there = git.with({ GIT_WORK_TREE: folder, GIT_INDEX_FILE: `${folder}.index` })
  await there.run(['read-tree', tree])
  await there.run(['checkout-index', '-z', '--stdin'], { input: files.map(({ path }) => `${path}\0`).join('') })
}

function writeChange({ path, before, after }: TreeChange, folder: string, old: string, fresh: string): void {
  const [destination, source] = [join(folder, path), join(fresh, path)]
  const [present, made] = [entryAt(destination), lstatSync(source)]
  // The plan has checked that only empty folders are left of it.
  if (!before && present?.isDirectory()) rmSync(destination, { recursive: true })

  if (made.isSymbolicLink()) replaceFile(destination, 'link', readlinkSync(source, 'buffer'))
  else if (!before || !present?.isFile()) replaceFile(destination, made.mode & 0o777, readFileSync(source))
  else {
    const kept = present.mode & 0o777
    const mode = before.mode === after?.mode ? kept : (kept & 0o666) | (made.mode & ((kept & 0o444) >> 2))
    const isHuge = Math.max(present.size, made.size) > MAX_SAVED_BYTES
    replaceFile(destination, mode, isHuge ? readFileSync(source) : withEndingsOf(destination, join(old, path), source))
  }
}

/** The content of `fresh`. If git, going by `old`, converts the line endings that the `present` file has, that is undone. */
function withEndingsOf(present: string, old: string, fresh: string): Buffer {
  const [own, converted] = [readFileSync(present, 'latin1'), readFileSync(old, 'latin1')]
  if (own === converted || withEnding(own, '\n') !== withEnding(converted, '\n')) return readFileSync(fresh)
  const isMostlyCrlf = own.split('\r\n').length > own.split(/(?<!\r)\n/).length
  return Buffer.from(withEnding(readFileSync(fresh, 'latin1'), isMostlyCrlf ? '\r\n' : '\n'), 'latin1')
}
