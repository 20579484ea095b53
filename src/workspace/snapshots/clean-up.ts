// Giving back the disk: copies and snapshots that nothing refers to, and what discarded worktrees left.

import { existsSync, readdirSync, rmSync } from 'node:fs'
import { cp, mkdir, rename } from 'node:fs/promises'
import { basename, dirname, join, relative, resolve } from 'node:path'
import { KEEP_DISCARDED_MS } from '../../protocol/worktrees'
import { isSecretFile } from '../../system/sensitive-paths'
import { contentOf } from './copies'
import { entryAt, INSTALLED, inSlices, removeAll } from './files'
import { type Git, gitOn } from './git'
import type { GitScope, Params } from './methods'
import { linesOfLog, stateAfter } from './scan'
import { withStaged } from './snapshots'
import { objectPath, storeOf } from './store'
import { changedPackages, submodulesOf } from './worktrees'

const DAY_MS = 86_400_000

const pathsIn = (folder: string) => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [])
const isOlder = (path: string, ms: number) => (entryAt(path)?.mtimeMs ?? 0) <= Date.now() - ms

/** The objects of the store's snapshots, and the copies that commands under way may yet need. */
async function objectsInUse(scope: GitScope, store: string): Promise<Set<string>> {
  const snapshots = pathsIn(join(store, 'refs/recent')).map((path) => `${basename(path)}\n`)
  const options = ['--objects', '--no-object-names', '--missing=allow-any', '--ignore-missing', '--stdin']
  const listed = snapshots.length
    ? await gitOn(scope, store).text(['rev-list', ...options], { input: snapshots.join('') })
    : ''
  const used = new Set(listed.split('\n'))
  for (const lines of pathsIn(join(store, 'scans')).map((log) => linesOfLog(log))) {
    // The engine may not have recorded the last scan yet.
    for (const state of [lines.slice(0, -1), lines])
      for (const { version } of stateAfter(state).values()) used.add(version.id)
  }
  return used
}

export async function dropCopies({ project, ids, ...scope }: Params<'dropCopies'>) {
  const store = storeOf(scope.home, project)
  const used = await objectsInUse(scope, store)
  await inSlices(ids, (id) => used.has(id) || rmSync(objectPath(store, id), { force: true }))
  return null
}

export async function cleanStores({ copies, snapshots, obsolete, sparedMs, ...scope }: Params<'cleanStores'>) {
  const [wanted, unwanted] = [new Set([...copies, ...snapshots]), new Set(obsolete)]
  for (const path of pathsIn(join(scope.home, 'discarded'))) if (isOlder(path, KEEP_DISCARDED_MS)) await removeAll(path)
  for (const store of pathsIn(join(scope.home, 'snapshots'))) {
    for (const path of ['scans', 'staging'].flatMap((name) => pathsIn(join(store, name))))
      if (isOlder(path, 7 * DAY_MS)) await removeAll(path)
    // A snapshot that no record names may be about to get one, or belong to a run that is not saved.
    for (const ref of pathsIn(join(store, 'refs/recent')))
      if (!wanted.has(basename(ref)) && (unwanted.has(basename(ref)) || isOlder(ref, DAY_MS)))
        rmSync(ref, { force: true })
    const used = await objectsInUse(scope, store)
    const folders = pathsIn(join(store, 'objects')).filter((folder) => basename(folder).length === 2)
    await inSlices(folders.flatMap(pathsIn), (path) => {
      const id = basename(dirname(path)) + basename(path)
      if (!used.has(id) && !wanted.has(id) && isOlder(path, sparedMs)) rmSync(path, { force: true })
    })
  }
  return null
}

export async function setAsideLeftOut({ checkout, original, name, everything, ...scope }: Params<'setAsideLeftOut'>) {
  const folder = join(scope.home, 'discarded', name)
  const leftOut = async (git: Git) => [
    ...(await git.list(['ls-files', '-z', '--others', '--directory', '--no-empty-directory'])),
    ...(await submodulesOf(git)),
    ...(await changedPackages(git, checkout)),
  ]
  const names = everything ? ['.'] : await withStaged(scope, checkout, ({ git }) => leftOut(git))
  const paths = names.map((name) => resolve(checkout.path, name))
  for (const path of paths) {
    const [stats, name] = [entryAt(path), relative(checkout.path, path)]
    if (!stats || name === '.git' || INSTALLED.includes(basename(path))) continue
    if (stats.isDirectory()) {
      paths.push(...pathsIn(path))
      continue
    }
    // A secret that was only copied in is still where it came from.
    const twin = isSecretFile(path) && entryAt(join(original, name))
    if (twin && contentOf(join(original, name), twin)?.equals(contentOf(path, stats) ?? Buffer.alloc(0))) continue
    if (!stats.isFile() && !stats.isSymbolicLink()) continue
    const target = join(folder, name)
    await mkdir(dirname(target), { recursive: true, mode: 0o700 })
    await rename(path, target).catch(() => cp(path, target, { verbatimSymlinks: true }))
  }
  return existsSync(folder) ? folder : null
}
