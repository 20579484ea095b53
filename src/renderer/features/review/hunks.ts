// A diff as the pieces that are drawn: hunks cut into slices, so that a list can draw only those in view.
import type { ChangeData, HunkData } from 'react-diff-view'
import type { HunkRange } from '../../../protocol/api/review'

export type Line = ChangeData & { lacksNewline?: boolean }
export interface Hunk {
  range: HunkRange
  slices: Line[][]
}

const SLICE = 16

/** A removed line has its old number, and any other its new one. */
export const numberOf = (line: Line) => (line.type === 'normal' ? line.newLineNumber : line.lineNumber)
export const sideOf = (line: Line) => (line.type === 'delete' ? 'old' : 'new')

export function unchanged(content: string, oldLineNumber: number, newLineNumber: number): Line {
  return { type: 'normal', isNormal: true, content, oldLineNumber, newLineNumber }
}

/** Single unchanged lines, and blocks of removed lines with the added ones that follow them. */
function blocksOf(lines: Line[]): { removed: Line[]; rest: Line[] }[] {
  const blocks: ReturnType<typeof blocksOf> = []
  for (const [index, line] of lines.entries()) {
    const before = lines[index - 1]?.type
    const continues = line.type !== 'normal' && (before === line.type || before === 'delete')
    if (!continues) blocks.push({ removed: [], rest: [] })
    blocks.at(-1)?.[line.type === 'delete' ? 'removed' : 'rest'].push(line)
  }
  return blocks
}

/** Each removed line directly before the line that replaces it. */
export function paired(lines: Line[]): Line[] {
  return blocksOf(lines).flatMap(({ removed, rest }) =>
    (removed.length > rest.length ? removed : rest).flatMap((_, at) => [removed[at] ?? [], rest[at] ?? []].flat()),
  )
}

/** A long block is cut across, so that a line and its replacement stay in one slice. */
export function sliced(lines: Line[]): Line[][] {
  const slices: Line[][] = []
  for (const { removed, rest } of blocksOf(lines)) {
    for (let at = 0; at < Math.max(removed.length, rest.length); at += SLICE) {
      const piece = [...removed.slice(at, at + SLICE), ...rest.slice(at, at + SLICE)]
      const open = slices.at(-1)
      if (open && open.length + piece.length <= SLICE) open.push(...piece)
      else slices.push(piece)
    }
  }
  return slices
}

export function parseHunks(diff: string): Hunk[] {
  return `\n${diff}`
    .split('\n@@ ')
    .slice(1)
    .map((text) => {
      const [head = '', ...body] = text.split('\n')
      const [oldStart = 0, oldCount = 0, newStart = 0, newCount = 0] = (head.match(/\d+/g) ?? []).map(Number)
      const first = { old: oldCount ? oldStart - 1 : oldStart, new: newCount ? newStart - 1 : newStart }
      const at = { ...first }
      const lines: Line[] = []
      for (const raw of body) {
        const [content, last] = [raw.slice(1), lines.at(-1)]
        if (raw[0] === '+') lines.push({ type: 'insert', isInsert: true, content, lineNumber: ++at.new })
        else if (raw[0] === '-') lines.push({ type: 'delete', isDelete: true, content, lineNumber: ++at.old })
        else if (raw[0] === ' ') lines.push(unchanged(content, ++at.old, ++at.new))
        else if (last && last.type !== 'normal') last.lacksNewline = true
      }
      const range: HunkRange = { old: [first.old, first.old + oldCount], new: [first.new, first.new + newCount] }
      return { range, slices: sliced(lines) }
    })
}

/** The diff component asks for a hunk, but reads only its lines and takes its `content` as a key. */
export function asHunk(changes: Line[]): HunkData {
  return { content: '', changes, oldStart: 1, oldLines: 0, newStart: 1, newLines: 0 }
}
