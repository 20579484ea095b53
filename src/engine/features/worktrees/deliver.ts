import { lstatSync, mkdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { messageOf, Refusal } from '../../../protocol/errors'
import { entryAt, MAX_SAVED_BYTES } from '../changes/contents'
import { inSlices } from '../changes/in-slices'
import { put, remove } from '../changes/put'
import type { Git } from './git'
import { LINK, SUBMODULE, type TreeChange } from './snapshots'
import { type Staged, withScratch } from './working-tree'

/**
 * Makes the `changes` that lead from the staged files to the tree `target`. Git would delete each file before it made the
 * new one, and reset its permissions and line endings. So git writes elsewhere, and then each file is swapped whole.
 */
export async function deliver({ git, tree }: Staged, target: string, changes: TreeChange[]): Promise<void> {
  const garbled = changes.find(({ path }) => path.includes('\ufffd'))
  if (garbled) throw new Refusal(`Nothing was applied: the name ${garbled.path} is not UTF-8. Rename that file first.`)
  const files = changes.filter(({ before, after }) => (after ?? before)?.mode !== SUBMODULE)
  // Links come last, so that nothing is written through one where letter case does not tell names apart.
  const arriving = files.filter(({ after }) => after).sort((a, b) => Number(isLink(a)) - Number(isLink(b)))
  const leaving = files.filter(({ after }) => !after)
  return withScratch(async (scratch) => {
    const [old, fresh] = [join(scratch, 'old'), join(scratch, 'fresh')]
    try {
      const edited = arriving.filter(({ before }) => before)
      await Promise.all([render(git, tree, edited, old), render(git, target, arriving, fresh)])
      // Fails if a file is no longer as it was staged.
      await git.run(['read-tree', '--dry-run', '-m', '-u', tree, target])
    } catch (error) {
      throw new Refusal(`Nothing was applied. ${messageOf(error)}`)
    }
    try {
      await inSlices(leaving, ({ path }) => remove(join(git.cwd, path), git.cwd))
      await inSlices(arriving, (change) => place(change, git.cwd, old, fresh))
    } catch (error) {
      throw new Refusal(`The work was applied only in part: ${messageOf(error)}. Put that right, and apply again.`)
    }
  })
}

const isLink = ({ after }: TreeChange) => after?.mode === LINK

/** Writes these files of a tree into a new folder, as a checkout would have them. */
async function render(git: Git, tree: string, files: TreeChange[], folder: string): Promise<void> {
  if (!files.length) return
  mkdirSync(folder)
  const there = git.with({ GIT_WORK_TREE: folder, GIT_INDEX_FILE: `${folder}.index` })
  await there.run(['read-tree', tree])
  await there.run(['checkout-index', '-z', '--stdin'], { input: files.map(({ path }) => `${path}\0`).join('') })
}

function place({ path, before, after }: TreeChange, folder: string, old: string, fresh: string): void {
  const [destination, source] = [join(folder, path), join(fresh, path)]
  const [present, made] = [entryAt(destination), lstatSync(source)]
  // The plan has checked that only empty folders are left of it.
  if (!before && present?.isDirectory()) rmSync(destination, { recursive: true })

  if (made.isSymbolicLink()) put(destination, 'link', readlinkSync(source, 'buffer'))
  else if (!before || !present?.isFile()) put(destination, made.mode & 0o777, readFileSync(source))
  else {
    const kept = present.mode & 0o777
    const mode = before.mode === after?.mode ? kept : (kept & 0o666) | (made.mode & ((kept & 0o444) >> 2))
    const isHuge = Math.max(present.size, made.size) > MAX_SAVED_BYTES
    put(destination, mode, isHuge ? readFileSync(source) : withEndingsOf(destination, join(old, path), source))
  }
}

/** The content of `fresh`. If git, going by `old`, converts the line endings that the `present` file has, that is undone. */
function withEndingsOf(present: string, old: string, fresh: string): Buffer {
  const ended = (text: string, ending: string) => text.replace(/\r?\n/g, ending)
  const [own, converted] = [readFileSync(present, 'latin1'), readFileSync(old, 'latin1')]
  if (own === converted || ended(own, '\n') !== ended(converted, '\n')) return readFileSync(fresh)
  const isMostlyCrlf = own.split('\r\n').length > own.split(/(?<!\r)\n/).length
  return Buffer.from(ended(readFileSync(fresh, 'latin1'), isMostlyCrlf ? '\r\n' : '\n'), 'latin1')
}
