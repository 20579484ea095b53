import type { FileDiff } from '../../../protocol/api/changes'
import { Refusal } from '../../../protocol/errors'
import type { DiffSummary } from '../../../protocol/worktrees'
import type { Differ, Side } from '../changes/differ'
import { fieldsOf, type Git } from './git'

const PATHS_IN_SUMMARY = 20
const USAGE_ERROR = 129
const ABSENT = '000000'
export const LINK = '120000'
export const SUBMODULE = '160000'

/** Fixed, so that the same files with the same past are the same snapshot. */
const IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'Offshoot'],
    [`GIT_${role}_EMAIL`, 'offshoot@localhost'],
    [`GIT_${role}_DATE`, '2000-01-01T00:00:00Z'],
  ]),
)

interface Blob {
  mode: string
  id: string
}

export interface TreeChange {
  path: string
  before: Blob | null
  after: Blob | null
}

export function commit(git: Git, tree: string, parents: string[], message = 'Snapshot'): Promise<string> {
  const options = [...new Set(parents)].flatMap((parent) => ['-p', parent])
  return git.with(IDENTITY).text(['commit-tree', '--no-gpg-sign', ...options, '-m', message, tree])
}

/** Touches no file. Where there are conflicts, the tree holds their markers. */
export async function merge(git: Git, ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
  const options = ['--write-tree', '-z', '--name-only', '--no-messages', '--allow-unrelated-histories']
  const { output, code } = await git.run(['merge-tree', ...options, ours, theirs], { accept: [0, 1, USAGE_ERROR] })
  if (code === USAGE_ERROR) throw new Refusal('Merging a worktree needs git 2.38 or newer. Update git and try again.')
  const [tree, ...conflicts] = fieldsOf(output)
  if (!tree) throw new Refusal('Git could not merge: the repository no longer holds the snapshots of this worktree.')
  return { tree, conflicts: code && !conflicts.length ? ['(a renamed folder)'] : conflicts }
}

export async function changesBetween(git: Git, from: string, to: string): Promise<TreeChange[]> {
  const fields = await git.list(['diff-tree', '-r', '-z', '--no-renames', from, to])
  const blob = (mode = ABSENT, id = '') => (mode === ABSENT ? null : { mode, id })
  return fields.flatMap((path, index) => {
    if (index % 2 === 0) return []
    const [oldMode, newMode, oldId, newId] = fields[index - 1]?.slice(1).split(' ') ?? []
    return { path, before: blob(oldMode, oldId), after: blob(newMode, newId) }
  })
}

export async function summarize(git: Git, from: string, to: string): Promise<DiffSummary> {
  const lines = await git.list(['diff-tree', '-r', '-z', '--no-renames', '--numstat', from, to])
  const rows = lines.map((line) => line.split('\t'))
  const total = (column: number) => rows.reduce((sum, row) => sum + (Number(row[column]) || 0), 0)
  const paths = rows.slice(0, PATHS_IN_SUMMARY).map((row) => row.slice(2).join('\t'))
  return { files: rows.length, added: total(0), removed: total(1), paths }
}

export async function diffsOf(git: Git, changes: TreeChange[], differ: Differ): Promise<FileDiff[]> {
  const ids = (list: TreeChange[]) =>
    list.flatMap(({ before, after }) =>
      [before, after].flatMap((blob) => (blob && blob.mode !== SUBMODULE ? blob.id : [])),
    )
  const ask = (wanted: string[]) => ({ input: wanted.map((id) => `${id}\n`).join('') })
  const listed = await git.text(['cat-file', '--batch-check=%(objectname) %(objectsize)'], ask(ids(changes)))
  const sizes = new Map(listed.split('\n').map((line) => line.split(' ', 2) as [string, string]))
  const sizeOf = (id: string) => Number(sizes.get(id))
  const wanted = ids(changes.filter((change) => differ.admits(ids([change]).map(sizeOf))))

  const { output } = await git.run(['cat-file', '--batch'], ask(wanted))
  const contents = new Map<string, Buffer>()
  let offset = 0
  for (const id of wanted) {
    const start = output.indexOf('\n', offset) + 1
    contents.set(id, output.subarray(start, start + sizeOf(id)))
    offset = start + sizeOf(id) + 1
  }
  const side = (blob: Blob | null): Side | null =>
    blob && {
      mode: blob.mode === LINK ? 'link' : blob.mode.slice(3),
      content: blob.mode === SUBMODULE ? Buffer.from(`Submodule at ${blob.id}\n`) : (contents.get(blob.id) ?? 'large'),
    }
  const diffs: FileDiff[] = []
  for (const { path, before, after } of changes) diffs.push(await differ.diff(path, side(before), side(after)))
  return diffs
}
