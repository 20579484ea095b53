// A review as one flat list, of which only the rows in view are drawn.
import type { HunkRange, ReviewFile } from '../../../protocol/api/review'
import type { RunKey } from '../../../protocol/ids'
import type { Finding } from '../children/review'
import { type Line, numberOf, sideOf, sliced, unchanged } from './hunks'
import { type Comment, lineOf } from './notes'
import type { LoadedDiff } from './use-diffs'

export type Remark = { comment: Comment } | { finding: Finding }

/** A file's lines as far as they are unfolded. `open` has the indexes of the hunks before which all is shown. */
export interface Unfolded {
  version: string
  text: string[]
  open: number[]
}

export interface ShownFile extends ReviewFile {
  diff?: LoadedDiff
  unfolded?: Unfolded
  isViewed: boolean
  isFolded: boolean
  remarks: Remark[]
}

type FileRow = { file: ShownFile } & (
  | { kind: 'head' | 'end' }
  /** Above the hunk `index`, or with no `range` below the last. `hidden` is undefined while it is not known. */
  | { kind: 'gap'; index: number; hidden?: number; range?: HunkRange }
  | { kind: 'lines'; lines: Line[]; range?: HunkRange; remarks?: Map<Line, Remark[]> }
)
export type Row = { key: string } & (
  | FileRow
  | { kind: 'worktree'; run: RunKey }
  /** One whose line is not in view, or whose file is not. */
  | { kind: 'remark'; remark: Remark; file?: ShownFile }
)
export type RowOf<Kind extends Row['kind']> = Row & { kind: Kind }

const CONTEXT = 3

export const keyOfRemark = (remark: Remark) =>
  'comment' in remark ? remark.comment.id : `${remark.finding.line} ${remark.finding.text}`

function bodyOf(file: ShownFile): Row[] {
  const { key, diff, unfolded, status } = file
  const rows: Row[] = []
  const addLines = (slices: Line[][], range?: HunkRange) => {
    for (const lines of slices) {
      const at = lines[0] && sideOf(lines[0]) + numberOf(lines[0])
      rows.push({ key: `lines ${at} ${key}`, kind: 'lines', file, lines, range })
    }
  }
  let end = { old: 0, new: 0 }
  const addGap = (index: number, upTo?: number, range?: HunkRange) => {
    const isOpen = unfolded?.open.includes(index)
    const text = (isOpen && unfolded?.text.slice(end.new, upTo)) || []
    addLines(sliced(text.map((content, at) => unchanged(content, end.old + at + 1, end.new + at + 1))))
    const hidden = isOpen ? 0 : upTo === undefined ? undefined : upTo - end.new
    if (range || hidden !== 0) rows.push({ key: `gap ${index} ${key}`, kind: 'gap', file, index, hidden, range })
  }
  const hunks = diff?.hunks ?? []
  for (const [index, { range, slices }] of hunks.entries()) {
    if (status === 'modified') addGap(index, range.new[0], range)
    addLines(slices, range)
    end = { old: range.old[1], new: range.new[1] }
  }
  // A hunk with less context than usual has reached the end of the file.
  const tail = hunks.at(-1)?.slices.slice(-CONTEXT).flat().slice(-CONTEXT)
  if (tail?.every(({ type }) => type === 'normal')) addGap(hunks.length, unfolded?.text.length)
  return rows
}

export const linesIn = (rows: Row[]) => rows.flatMap((row) => (row.kind === 'lines' ? row.lines : []))

export function rowsOfFile(file: ShownFile): Row[] {
  const head: Row = { key: `head ${file.key}`, kind: 'head', file }
  const end: Row = { key: `end ${file.key}`, kind: 'end', file }
  if (file.isFolded) return [head, end]
  const body = bodyOf(file)
  const lines = file.remarks.length ? linesIn(body) : []
  const placed = Map.groupBy(file.remarks, (remark) =>
    'comment' in remark
      ? lineOf(remark.comment, lines)
      : lines.find((line) => sideOf(line) === 'new' && numberOf(line) === remark.finding.line),
  )
  for (const row of body) {
    if (row.kind !== 'lines' || !placed.size) continue
    row.remarks = new Map(row.lines.flatMap((line) => (placed.has(line) ? [[line, placed.get(line) ?? []]] : [])))
  }
  const loose = (file.diff && placed.get(undefined)) || []
  return [
    head,
    ...loose.map((remark): Row => ({ key: `remark ${keyOfRemark(remark)} ${file.key}`, kind: 'remark', remark, file })),
    ...body,
    end,
  ]
}

/** A guess, until the row has been measured. */
export function heightOf(row?: Row): number {
  if (row?.kind === 'lines') return row.lines.length * 20
  if (row?.kind === 'end') return row.file.diff || row.file.isFolded ? 20 : 400
  return row?.kind === 'gap' ? 26 : row?.kind === 'head' ? 40 : 70
}
