export interface DiffLine {
  /** A `gap` lies between two hunks; a `note` is the diff's own remark, such as a missing final newline. */
  kind: 'same' | 'added' | 'removed' | 'gap' | 'note'
  text: string
}

const KINDS: Record<string, DiffLine['kind']> = { ' ': 'same', '+': 'added', '-': 'removed', '@': 'gap' }

/** Reads one file's unified diff. Carriage returns are dropped only if every line ends in one, so a stray one stays in view. */
export function diffLines(diff: string): DiffLine[] {
  const raw = diff.replace(/\n$/, '').split('\n')
  const lines = raw.slice(raw.findIndex((line) => line.startsWith('@@')) + 1).map((line): DiffLine => {
    const kind = KINDS[line.charAt(0)]
    return kind ? { kind, text: kind === 'gap' ? line : line.slice(1) } : { kind: 'note', text: line }
  })
  const isCrlf = lines.every(({ kind, text }) => kind === 'gap' || kind === 'note' || text.endsWith('\r'))
  return isCrlf ? lines.map(({ kind, text }) => ({ kind, text: text.replace(/\r$/, '') })) : lines
}

export function diffSize(diffs: string[]): { added: number; removed: number } {
  const lines = diffs.flatMap(diffLines)
  const count = (kind: DiffLine['kind']) => lines.filter((line) => line.kind === kind).length
  return { added: count('added'), removed: count('removed') }
}

/** Where the first change lies in the new file. */
export function firstChangedLine(diff: string): number {
  const start = Number(/^@@ \S+ \+(\d+)/m.exec(diff)?.[1] ?? 1)
  return (
    start +
    Math.max(
      0,
      diffLines(diff).findIndex(({ kind }) => kind !== 'same'),
    )
  )
}
