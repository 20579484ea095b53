import { readdirSync } from 'node:fs'
import { basename, join } from 'node:path'
import { entryAt, hashOf } from '../changes/contents'
import { inSlices } from '../changes/in-slices'
import { INSTALLED } from '../changes/list-files'
import type { Git } from './git'
import { SUBMODULE } from './snapshots'

/** The paths of the submodules in the index. */
export async function submodulesOf(git: Git): Promise<string[]> {
  const entries = await git.list(['ls-files', '-z', '--stage'])
  return entries.flatMap((entry) => (entry.startsWith(SUBMODULE) ? entry.slice(entry.indexOf('\t') + 1) : []))
}

/** Whether this is git's own data or installed packages, neither of which is anyone's work. */
export function isMachinery(path: string): boolean {
  return ['.git', ...INSTALLED].includes(basename(path))
}

/** A digest of all that staging left out: ignored files, secrets, and what is in submodules and nested repositories. */
export async function leftOutDigest(git: Git): Promise<string> {
  const [others, submodules] = await Promise.all([
    git.list(['ls-files', '-z', '--others', '--directory', '--no-empty-directory']),
    submodulesOf(git),
  ])
  const paths = [...others, ...submodules].map((name) => join(git.cwd, name))
  const found = [...others]
  await inSlices(paths, (path) => {
    if (isMachinery(path)) return
    const entry = entryAt(path)
    if (entry?.isDirectory()) for (const name of readdirSync(path)) paths.push(join(path, name))
    else found.push(`${path} ${entry?.size} ${entry?.mtimeMs}`)
  })
  return hashOf(found.sort().join('\0'))
}
