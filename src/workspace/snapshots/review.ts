// The two sides of a file under review: their diff, and the step that takes some of it back.
import { isUtf8 } from 'node:buffer'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { HunkRange } from '../../protocol/api/review'
import { Refusal } from '../../protocol/errors'
import { isFolder, type Version } from '../../protocol/snapshots'
import { holdsKey } from '../../system/key-digests'
import { blobId, Copies } from './copies'
import { Differ, type Side, sideOfCopy, sidesOfBlobs } from './diffs'
import { changesBetween, Git, SUBMODULE, withScratch } from './git'
import type { CopyScope, GitScope, Params, Reviewed } from './methods'
import { storeGit } from './store'

type Scope = CopyScope & GitScope
interface Sides {
  before: Side | null
  after: Side | null
  mixed: boolean
}

const UNLIMITED = Number.MAX_SAFE_INTEGER
/** `git merge-file` exits with the number of conflicts, or with 255 for a binary file. */
const MERGE_CODES = Array.from({ length: 256 }, (_, code) => code)

const bytesOf = (side: Side | null) => (typeof side?.content === 'object' ? side.content : undefined)
const differFor = (scope: Scope) => new Differ(scope, { toRead: UNLIMITED, toShow: UNLIMITED }, UNLIMITED)
/** With their line ends. As `latin1` they go back to the same bytes. */
const linesOf = (bytes: Buffer) => (bytes.length ? bytes.toString('latin1').split(/(?<=\n)/) : [])

/** Makes in `onto` the change that leads from `from` to `to`. Undefined if they conflict. */
async function carry(scope: Scope, from?: Buffer, to?: Buffer, onto?: Buffer): Promise<Buffer | undefined> {
  if (!from || !to || !onto) return undefined
  if (from.equals(onto)) return to
  return withScratch(async (scratch) => {
    for (const [name, bytes] of Object.entries({ from, to, onto })) writeFileSync(join(scratch, name), bytes)
    const merge = ['merge-file', '--stdout', 'onto', 'from', 'to']
    const { output, code } = await Git.at(scope, scratch).run(merge, { accept: MERGE_CODES })
    return code === 0 ? output : undefined
  })
}

/** The old side is the file as it would be without these spans, so what others did between them is not in the diff. */
async function sidesOfSpans(scope: Scope, { spans }: Extract<Reviewed, { spans: unknown }>, differ: Differ) {
  const copies = new Copies(scope)
  const sides = spans.map((span) => [span.before, span.after].map((version) => sideOfCopy(copies, differ, version)))
  const [first = null] = sides[0] ?? []
  const [last = null, after = null] = sides.pop() ?? []
  let before = last
  for (const [from = null, to = null] of sides.reverse()) {
    const content = await carry(scope, bytesOf(to), bytesOf(from), bytesOf(before))
    if (!content || !from) return { before: first, after, mixed: true }
    before = { mode: from.mode, content }
  }
  return { before, after, mixed: false }
}

async function sidesOf(scope: Scope, files: Reviewed[], differ = differFor(scope)): Promise<Sides[]> {
  const found = new Map<Reviewed, Sides>()
  const copies = new Copies(scope)
  const inSnapshots = files.filter((file) => 'repository' in file)
  for (const [repository, own] of Map.groupBy(inSnapshots, (file) => file.repository)) {
    const sides = await sidesOfBlobs(storeGit({ ...scope, repository }), own, differ)
    for (const [index, file] of own.entries()) {
      const [before = null, after = null] = (sides[index] ?? []).map(
        (side): Side | null => side && (copies.isSecret(file.location) ? { ...side, content: 'unsaved' } : side),
      )
      found.set(file, { before, after, mixed: false })
    }
  }
  for (const file of files) if ('spans' in file) found.set(file, await sidesOfSpans(scope, file, differ))
  return files.flatMap((file) => found.get(file) ?? [])
}

export async function listSnapshotChanges({ from, to, ...scope }: Params<'listSnapshotChanges'>) {
  return changesBetween(storeGit(scope), from, to)
}

export async function diffReviewed({ files, ...scope }: Params<'diffReviewed'>) {
  const differ = differFor(scope)
  const diffs = []
  for (const [index, { before, after, mixed }] of (await sidesOf(scope, files, differ)).entries())
    diffs.push({ file: await differ.diff(files[index]?.path ?? '', before, after), mixed })
  return diffs
}

export async function readReviewed({ file, ...scope }: Params<'readReviewed'>) {
  const [sides] = await sidesOf(scope, [file])
  const bytes = bytesOf(sides?.after ?? null)
  return bytes?.toString(isUtf8(bytes) ? 'utf8' : 'latin1') ?? ''
}

export async function changeOfLine({ changes, text, ...scope }: Params<'changeOfLine'>) {
  const copies = new Copies(scope)
  const count = (version: Version | null) =>
    `${(version?.saved && copies.read(version.id)) || ''}`.split(/\r?\n/).filter((line) => line === text).length
  return changes.findLastIndex(({ before, after }) => count(before) !== count(after))
}

function withoutHunk(before: Buffer, after: Buffer, hunk: HunkRange): Buffer {
  const [old, now] = [linesOf(before), linesOf(after)]
  const lines = [...now.slice(0, hunk.new[0]), ...old.slice(...hunk.old), ...now.slice(hunk.new[1])]
  return Buffer.from(lines.join(''), 'latin1')
}

export async function prepareRevert({ file, hunk, ...scope }: Params<'prepareRevert'>) {
  const refusal = (why: string) => new Refusal(`${file.path} was not reverted, because ${why}.`)
  const copies = new Copies(scope)
  const [{ before, after, mixed }] = (await sidesOf(scope, [file])) as [Sides]
  const present = copies.save(file.location)
  const isSubmodule = 'repository' in file && [file.before, file.after].some((blob) => blob?.mode === SUBMODULE)
  if (isSubmodule || isFolder(present)) throw refusal('it is a folder')
  if (present?.saved === false || [before, after].some((side) => side?.content === 'unsaved'))
    throw refusal('no copy of it was kept')
  if (mixed && !(hunk && before && after)) throw refusal('its diff holds changes that someone else made in between')

  // A file that is as it was left needs no merge, so it can be binary or of any size.
  const [span, ...others] = 'spans' in file ? file.spans : []
  if (span && !others.length && !hunk && present?.id === span.after?.id)
    return { path: file.location, before: present, after: span.before }
  if ([before, after].some((side) => side?.content === 'large')) throw refusal('it is too large to merge')

  const [old, now, onDisk] = [bytesOf(before), bytesOf(after), present ? copies.read(present.id) : undefined]
  const wanted = hunk && old && now ? withoutHunk(old, now, hunk) : old
  const isUntouched = now && onDisk ? now.equals(onDisk) : !now && !present
  const content = isUntouched ? wanted : await carry(scope, now, wanted, onDisk)
  if (!isUntouched && !content) throw refusal('the same lines have been changed since')
  if (!content || !before) return { path: file.location, before: present, after: null }
  if (holdsKey(content, scope.keys)) throw refusal('it held a key, of which no copy may be kept')

  const keepsMode = present && (hunk || before.mode === after?.mode)
  const mode = keepsMode ? present.mode : before.mode === 'link' ? 'link' : Number.parseInt(before.mode, 8)
  const id = blobId(content)
  copies.secure(id, content)
  return { path: file.location, before: present, after: { id, mode, saved: true } satisfies Version }
}
