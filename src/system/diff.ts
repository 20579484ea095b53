import { structuredPatch } from 'diff'

/** The search for a minimal diff blocks all else in the process. */
const SEARCH_MS = 500

/** A unified diff from its first `@@` line, and a summary such as `+2 −1`. */
export function diffOf(before: string, after: string): { diff: string; summary: string } {
  return formatHunks(before, hunksWithin(SEARCH_MS, before, after) ?? [wholesale(before, after)])
}

type Hunk = ReturnType<typeof wholesale>

/** Undefined if the search takes longer than `ms`. */
export function hunksWithin(ms: number, before: string, after: string): Hunk[] | undefined {
  if (!before) return [wholesale(before, after)]
  const hunks = structuredPatch('', '', before, after, '', '', { context: 3, timeout: ms })?.hunks
  return hunks?.length === 0 ? [wholesale(before, after)] : hunks
}

export function formatHunks(before: string, hunks: Hunk[]): { diff: string; summary: string } {
  const range = (start: number, count: number) => `${count === 0 ? start - 1 : start},${count}`
  const lines = hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ])
  const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length
  // Where CRLF is the file's habit, it is noise on every line. Where it is new, it is part of the change.
  const shown = before.includes('\r\n') ? lines.map((line) => line.replace(/\r$/, '')) : lines
  return { diff: shown.join('\n'), summary: `+${count('+')} −${count('-')}` }
}

function wholesale(before: string, after: string) {
  const marked = (sign: string, text: string) =>
    (text ? text.replace(/\n$/, '').split('\n') : []).map((line) => sign + line)
  const [removed, added] = [marked('-', before), marked('+', after)]
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines: removed.concat(added) }
}
