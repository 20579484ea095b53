// Files under a git filter, such as git-crypt or LFS. We may not run the repository's filters, and a filter's program may be
// missing. But the checkout holds what the filter made of each file, so that is copied.
import { constants, copyFileSync, rmSync, utimesSync } from 'node:fs'
import { readFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { entryAt, inSlices, leadsThroughLink } from '../snapshots/files'
import type { Git } from '../snapshots/git'

/** Answers for any file with what the index holds, so that git records it as unchanged. */
const AS_INDEXED = 'filter.offshoot-indexed.clean=cat >/dev/null; git cat-file blob :0:%f'
/** Git runs the filter again on a file that is as young as the index. */
const AGE_SECONDS = 5

const pathOf = (entry: string) => entry.slice(entry.indexOf('\t') + 1)
const asInput = (items: string[]) => ({ input: items.map((item) => `${item}\0`).join('') })

/** The index's entries for plain files that have a filter. */
async function filteredEntries(git: Git): Promise<string[]> {
  const entries = await git.list(['ls-files', '-z', '--stage', '--', ':(exclude,attr:!filter)'])
  return entries.filter((entry) => entry.startsWith('100'))
}

/** Those of them whose files are as the filter left them. */
export async function smudgedEntries(git: Git): Promise<Set<string>> {
  const entries = await filteredEntries(git)
  if (!entries.length) return new Set()
  const changed = new Set(await git.list(['diff-files', '-z', '--name-only', '--ignore-submodules']))
  return new Set(entries.filter((entry) => !changed.has(pathOf(entry))))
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

/** After a checkout with no filter. Resolves with whether the index still holds all the files. */
export async function fillFiltered(git: Git, gitDir: string, from: string, smudged: Set<string>): Promise<boolean> {
  const isThere = (path: string) => entryAt(path)?.isFile() && !leadsThroughLink(path)
  const { copied = [], others = [] } = Object.groupBy(await filteredEntries(git), (entry) =>
    smudged.has(entry) && isThere(join(from, pathOf(entry))) ? 'copied' : 'others',
  )
  if (copied.length) {
    const past = Date.now() / 1000 - AGE_SECONDS
    await inSlices(copied.map(pathOf), (name) => {
      copyFileSync(join(from, name), join(git.cwd, name), constants.COPYFILE_FICLONE)
      utimesSync(join(git.cwd, name), past, past)
    })
    // This clears the sizes on record, which git would take for proof of a change.
    await git.run(['update-index', '-z', '--index-info'], asInput(copied))
    await withAttribute(gitDir, 'filter=offshoot-indexed', () =>
      git
        .with({ GIT_CONFIG_PARAMETERS: `'${AS_INDEXED}'` })
        .run(['update-index', '-z', '--stdin'], asInput(copied.map(pathOf))),
    )
  }
  if (!others.length) return true
  const [careful, names] = [await git.withoutRepoFilters(), others.map(pathOf)]
  await inSlices(names, (name) => rmSync(join(git.cwd, name)))
  await careful.run(['checkout-index', '-z', '--stdin'], asInput(names))
  // A snapshot may hold these unfiltered. Left staged, they would go into a commit without their encryption.
  const reset = ['reset', '-q', '--pathspec-from-file=-', '--pathspec-file-nul']
  await careful.with({ GIT_LITERAL_PATHSPECS: '1' }).run(reset, asInput(names))
  return false
}
