// Merging a worktree's work into a checkout, as plain changes to its files.
import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setImmediate as breathe } from 'node:timers/promises'
import { messageOf, Refusal } from '../../protocol/errors'
import { isFolder } from '../../protocol/snapshots'
import { listPaths } from '../../protocol/text'
import { foldersAbove } from '../../system/paths'
import { Copies } from './copies'
import { entryAt, inSlices, MAX_SAVED_BYTES, removeAll, signatureOf } from './files'
import { changesBetween, type Git, merge, SUBMODULE } from './git'
import type { Params, Result, TreeChange, WriteStep } from './methods'
import { snapshotOf, withStaged } from './snapshots'
import { storeGitIn } from './store'
import { stagingOf } from './write'

const FILES_PER_BREATH = 20

const withEnding = (text: string, ending: string) => text.replace(/\r?\n/g, ending)

function nothingApplied(error: unknown): never {
  throw new Refusal(`Nothing was applied. ${messageOf(error)}`)
}

export function planApply({ location, ancestry, work, ...scope }: Params<'planApply'>): Promise<Result<'planApply'>> {
  return withStaged({ ...scope, asOnDisk: true }, location, async (staged) => {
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

/** Writes these files of a tree into a new folder, as a checkout would have them. */
async function render(git: Git, tree: string, files: TreeChange[], folder: string): Promise<void> {
  if (!files.length) return
  mkdirSync(folder)
  const there = git.with({ GIT_WORK_TREE: folder, GIT_INDEX_FILE: `${folder}.index` })
  await there.run(['read-tree', tree])
  await there.run(['checkout-index', '-z', '--stdin'], { input: files.map(({ path }) => `${path}\0`).join('') })
}

/**
 * Git would delete each file before it made the new one, and reset its permissions and line endings. So git writes
 * elsewhere, and the steps swap each file whole.
 */
export async function prepareApply({ location, plan, id, keepsCopies, ...scope }: Params<'prepareApply'>) {
  const [git, folder, copies] = [await storeGitIn(scope, location), location.path, new Copies(scope)]
  const staging = stagingOf(scope.home, scope.project, id)
  const [old, fresh] = [join(staging, 'old'), join(staging, 'fresh')]
  const planned = new Map(plan.changes.map(({ path }, index) => [path, plan.signatures[index]]))
  const files = plan.changes.filter(({ before, after }) => (after ?? before)?.mode !== SUBMODULE)
  const arriving = files.filter(({ after }) => after)
  const keep = (path: string, as = path) => {
    const stats = entryAt(path)
    if (!keepsCopies) return copies.look(path, stats, as).version
    if (!copies.hasRoomFor(Math.min(stats?.size ?? 0, MAX_SAVED_BYTES))) throw new Error('The disk is nearly full.')
    return copies.save(path, stats, as)
  }
  try {
    await removeAll(staging)
    mkdirSync(staging, { recursive: true, mode: 0o700 })
    await render(
      git,
      plan.from,
      arriving.filter(({ before }) => before),
      old,
    )
    await render(git, plan.to, arriving, fresh)
    const steps = new Map<string, WriteStep>()
    for (const change of files) {
      const [path, source] = [join(folder, change.path), join(fresh, change.path)]
      if (change.before && change.after) await fitToPresent(git, change, path, join(old, change.path), source)
      const step = { path, before: keep(path), after: change.after && keep(source, path), isMerged: true }
      if (signatureOf(entryAt(path)) !== planned.get(change.path))
        throw new Error(`${change.path} changed meanwhile. Apply again.`)
      steps.set(path, change.after ? { ...step, source } : step)
      if (steps.size % FILES_PER_BREATH === 0) await breathe()
    }
    const above = (changes: TreeChange[]) =>
      foldersAbove(
        changes.map(({ path }) => join(folder, path)),
        folder,
      )
    const needed = above(arriving)
    for (const path of above(files)) {
      const before = steps.get(path)?.before ?? copies.look(path).version
      if (!needed.has(path)) steps.set(path, steps.get(path) ?? { path, before, after: null })
      else if (!isFolder(before)) steps.set(path, { path, before, after: copies.look(fresh).version, isMerged: true })
    }
    return [...steps.values()]
  } catch (error) {
    await removeAll(staging)
    return nothingApplied(error)
  }
}

/** Gives the `fresh` file what git does not see of the `present` one: permissions, line endings, and what a filter strips. */
async function fitToPresent(
  git: Git,
  { path, before, after }: TreeChange,
  present: string,
  old: string,
  fresh: string,
) {
  const [own, made] = [entryAt(present), lstatSync(fresh)]
  if (!own?.isFile() || !made.isFile()) return
  if (Math.max(own.size, made.size) <= MAX_SAVED_BYTES) {
    const [text, rendered] = [readFileSync(present, 'latin1'), readFileSync(old, 'latin1')]
    if (text !== rendered) {
      const ending = text.split('\r\n').length > text.split(/(?<!\r)\n/).length ? '\r\n' : '\n'
      if (![text, rendered].some((content) => content.includes('\0')))
        for (const file of [old, fresh]) writeFileSync(file, withEnding(readFileSync(file, 'latin1'), ending), 'latin1')
      if (withEnding(text, '\n') !== withEnding(rendered, '\n')) {
        await git.run(['merge-file', '-q', fresh, old, present]).catch(() => {
          throw new Error(`${path} holds content that a git filter hides, and the work cannot be merged with it.`)
        })
      }
    }
  }
  const kept = own.mode & 0o777
  chmodSync(fresh, before?.mode === after?.mode ? kept : (kept & 0o666) | (made.mode & ((kept & 0o444) >> 2)))
}
