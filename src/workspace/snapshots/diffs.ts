// Diffs between copies of files, and between snapshots.
import { isUtf8 } from 'node:buffer'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate as breathe } from 'node:timers/promises'
import { parsePatch } from 'diff'
import type { FileDiff } from '../../protocol/api/changes'
import type { Version } from '../../protocol/snapshots'
import { formatHunks, hunksWithin } from '../../system/diff'
import { Copies } from './copies'
import { entryAt } from './files'
import { changesBetween, Git, LINK, SUBMODULE, withScratch } from './git'
import type { Allowance, GitScope, Params, TreeChange } from './methods'
import { objectPath, storeGit } from './store'

const MAX_FILE_BYTES = 1_000_000
const MAX_FILE_DIFF = 200_000
/** A longer search would hold up this process, so git makes it. */
const SEARCH_MS = 15
const PATHS_IN_SUMMARY = 20

/** One side of a change, or why its content is not at hand. */
export interface Side {
  mode: string
  content: Buffer | 'large' | 'unsaved'
}

/** Makes the diffs of one reply, within its limits. */
export class Differ {
  constructor(
    private readonly scope: GitScope,
    readonly left: Allowance,
    private readonly maxDiff = MAX_FILE_DIFF,
  ) {}

  /** Whether contents of these sizes are worth reading. */
  admits(sizes: number[]): boolean {
    const total = sizes.reduce((sum, size) => sum + size, 0)
    if (sizes.some((size) => size > MAX_FILE_BYTES) || total > this.left.toRead) return false
    this.left.toRead -= total
    return true
  }

  async diff(path: string, before: Side | null, after: Side | null): Promise<FileDiff> {
    const file: FileDiff = { path, status: before ? (after ? 'modified' : 'deleted') : 'added', diff: '', summary: '' }
    if (before && after && before.mode !== after.mode) file.modes = [before.mode, after.mode]
    const [old = Buffer.alloc(0), now = Buffer.alloc(0)] = [before?.content, after?.content]
    if (typeof old === 'string') return { ...file, omitted: old }
    if (typeof now === 'string') return { ...file, omitted: now }
    if (old.equals(now)) return file
    if (old.includes(0) || now.includes(0)) return { ...file, omitted: 'binary' }

    await breathe()
    const encoding = isUtf8(old) && isUtf8(now) ? 'utf8' : 'latin1'
    const text = old.toString(encoding)
    const hunks = hunksWithin(SEARCH_MS, text, now.toString(encoding)) ?? (await this.hunksByGit(old, now, encoding))
    const { diff, summary } = formatHunks(text, hunks)
    if (diff.length > Math.min(this.maxDiff, this.left.toShow)) return { ...file, omitted: 'large' }
    this.left.toShow -= diff.length
    return { ...file, diff, summary }
  }

  private hunksByGit(old: Buffer, now: Buffer, encoding: BufferEncoding) {
    return withScratch(async (scratch) => {
      writeFileSync(join(scratch, 'old'), old)
      writeFileSync(join(scratch, 'now'), now)
      const options = ['--no-index', '--no-color', '--no-ext-diff', '--no-textconv', '--text', '-U3']
      const { output } = await Git.at(this.scope, scratch).run(['diff', ...options, 'old', 'now'], { accept: [0, 1] })
      return parsePatch(output.toString(encoding))[0]?.hunks ?? []
    })
  }
}

export function sideOfCopy(copies: Copies, differ: Differ, version: Version | null): Side | null {
  if (!version) return null
  const mode = version.mode.toString(8)
  if (!version.saved) return { mode, content: 'unsaved' }
  const isTooLarge =
    (entryAt(objectPath(copies.store, version.id))?.size ?? 0) > Math.min(MAX_FILE_BYTES, differ.left.toRead)
  const content = isTooLarge ? 'large' : (copies.read(version.id) ?? 'unsaved')
  return { mode, content: typeof content === 'string' || differ.admits([content.length]) ? content : 'large' }
}

export async function diffVersions({ files, allowance, ...scope }: Params<'diffVersions'>) {
  const [copies, differ] = [new Copies(scope), new Differ(scope, allowance)]
  const side = (version: Version | null) => sideOfCopy(copies, differ, version)
  const diffs: FileDiff[] = []
  for (const { path, before, after } of files) diffs.push(await differ.diff(path, side(before), side(after)))
  return { files: diffs, left: differ.left }
}

export async function diffSnapshots(params: Params<'diffSnapshots'>) {
  const [git, differ] = [storeGit(params), new Differ(params, params.allowance)]
  const changes = await changesBetween(git, params.from, params.to)
  const shown = changes.slice(0, params.maxFiles)
  const files: FileDiff[] = []
  for (const [index, [before, after]] of (await sidesOfBlobs(git, shown, differ)).entries())
    files.push(await differ.diff(shown[index]?.path ?? '', before, after))
  return { files, more: changes.length - files.length, left: differ.left }
}

export async function sidesOfBlobs(git: Git, changes: TreeChange[], differ: Differ) {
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
  const side = (blob: TreeChange['before']): Side | null =>
    blob && {
      mode: blob.mode === LINK ? 'link' : blob.mode.slice(3),
      content: blob.mode === SUBMODULE ? Buffer.from(`Submodule at ${blob.id}\n`) : (contents.get(blob.id) ?? 'large'),
    }
  return changes.map(({ before, after }) => [side(before), side(after)] as const)
}

export async function summarizeSnapshots({ from, to, ...scope }: Params<'summarizeSnapshots'>) {
  const lines = await storeGit(scope).list(['diff-tree', '-r', '-z', '--no-renames', '--numstat', from, to])
  const rows = lines.map((line) => line.split('\t'))
  const total = (column: number) => rows.reduce((sum, row) => sum + (Number(row[column]) || 0), 0)
  const paths = rows.slice(0, PATHS_IN_SUMMARY).map((row) => row.slice(2).join('\t'))
  return { files: rows.length, added: total(0), removed: total(1), paths }
}
