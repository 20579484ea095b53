export interface DiffLine {
  /** A `gap` lies between two hunks; a `note` is the diff's own remark, such as a missing final newline. */
  kind: 'same' | 'added' | 'removed' | 'gap' | 'note'
  text: string
}

const KINDS: Record<string, DiffLine['kind']> = { ' ': 'same', '+': 'added', '-': 'removed', '@': 'gap' }

/** Reads one file's unified diff. Only a line feed ends a line, so that a stray carriage return stays in view. */
export function diffLines(diff: string): DiffLine[] {
  const lines = diff.replace(/\n$/, '').split('\n')
  return lines.slice(lines.findIndex((line) => line.startsWith('@@')) + 1).map((line) => {
    const kind = KINDS[line.charAt(0)]
    return kind ? { kind, text: kind === 'gap' ? line : line.slice(1) } : { kind: 'note', text: line }
  })
}

export function diffSize(diffs: string[]): { added: number; removed: number } {
  const lines = diffs.flatMap(diffLines)
  const count = (kind: DiffLine['kind']) => lines.filter((line) => line.kind === kind).length
  return { added: count('added'), removed: count('removed') }
}
