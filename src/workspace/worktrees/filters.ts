// Files under a git filter, such as git-crypt or LFS. We may not run the repository's filters, and a filter's program may be
// missing. But the checkout holds what the filter made of each file, so that is copied.
import { constants, copyFileSync, readFileSync, rmSync, utimesSync } from 'node:fs'
import { readFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { entryAt, inSlices, leadsThroughLink } from '../snapshots/files'
import {
  asInput,
  changesBetween,
  filteredEntries,
  type Git,
  type IndexEntry,
  knownObjects,
  putEntries,
} from '../snapshots/git'

/** Answers for any file with what the index holds, so that git records it as unchanged. */
const AS_INDEXED = 'filter.offshoot-indexed.clean=cat >/dev/null; git cat-file blob :0:%f'
/** Git runs the filter again on a file that is as young as the index. */
const AGE_SECONDS = 5

const pathsOf = (entries: IndexEntry[]) => entries.map(({ path }) => path)

/** By path, the entries under a filter whose files are as the filter left them. */
export async function smudgedEntries(git: Git): Promise<Map<string, IndexEntry>> {
  const entries = await filteredEntries(git)
  if (!entries.length) return new Map()
  const changed = new Set(await git.list(['diff-files', '-z', '--name-only', '--ignore-submodules']))
  return new Map(entries.flatMap((entry) => (changed.has(entry.path) ? [] : [[entry.path, entry]])))
}

/** Has every file take this attribute while `use` runs. */
export async function withAttribute<T>(gitDir: string, attribute: string, use: () => Promise<T>): Promise<T> {
  const file = join(gitDir, 'info/attributes')
  const before = await readFile(file, 'utf8').catch(() => undefined)
  await writeFile(file, `${before ?? ''}\n* ${attribute}\n`)
  try {
    return await use()
  } finally {
    await (before === undefined ? rm(file) : writeFile(file, before))
  }
}

/** After a checkout with no filter. Resolves with the files that could not be copied, which the index no longer vouches for. */
export async function fillFiltered(
  git: Git,
  gitDir: string,
  from: string,
  smudged: Map<string, IndexEntry>,
): Promise<string[]> {
  const known = await knownObjects(
    git,
    [...smudged.values()].map(({ id }) => id),
  )
  const [copied, others]: [IndexEntry[], IndexEntry[]] = [[], []]
  await inSlices(await filteredEntries(git), (entry) => {
    const [original, source] = [smudged.get(entry.path), join(from, entry.path)]
    const isThere = original && known.has(original.id) && entryAt(source)?.isFile() && !leadsThroughLink(source)
    // The snapshot has the file either as the index does, or as it is on disk.
    if (
      isThere &&
      (original.line === entry.line || readFileSync(source).equals(readFileSync(join(git.cwd, entry.path))))
    )
      copied.push(original)
    else others.push(entry)
  })
  if (copied.length) {
    const past = Date.now() / 1000 - AGE_SECONDS
    await inSlices(pathsOf(copied), (name) => {
      copyFileSync(join(from, name), join(git.cwd, name), constants.COPYFILE_FICLONE)
      utimesSync(join(git.cwd, name), past, past)
    })
    // Git would take the sizes on record for proof of a change.
    await putEntries(git, copied)
    await withAttribute(gitDir, 'filter=offshoot-indexed', () =>
      git
        .with({ GIT_CONFIG_PARAMETERS: `'${AS_INDEXED}'` })
        .run(['update-index', '-z', '--stdin'], asInput(pathsOf(copied))),
    )
  }
  if (!others.length) return []
  const [careful, names] = [await git.withoutRepoFilters(), pathsOf(others)]
  await inSlices(names, (name) => rmSync(join(git.cwd, name)))
  await careful.run(['checkout-index', '-z', '--stdin'], asInput(names))
  // A snapshot may hold these unfiltered. Left staged, they would go into a commit without their encryption.
  const reset = ['reset', '-q', '--pathspec-from-file=-', '--pathspec-file-nul']
  await careful.with({ GIT_LITERAL_PATHSPECS: '1' }).run(reset, asInput(names))
  return names
}

/** Those of `names` that are as the commit `head` stores them, since their filter may not be run. */
export async function stillEncoded(git: Git, names: string[], { head, start }: { head: string; start: string }) {
  if (!names.length) return []
  const [careful, changes] = await Promise.all([git.withoutRepoFilters(), changesBetween(git, head, start)])
  const fields = await careful.list(['check-attr', '-z', '--stdin', 'filter'], asInput(names))
  const changed = new Set(changes.map(({ path }) => path))
  return names.filter((name, index) => !changed.has(name) && careful.skipsFilter(fields[index * 3 + 2] ?? ''))
}
