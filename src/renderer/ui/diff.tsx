import { memo, type ReactNode, useMemo, useState } from 'react'
import { plural, showInvisible } from '../../protocol/text'
import { Clipped } from './markdown/clipped'

export interface DiffLine {
  /** A `gap` lies between two hunks; a `note` is the diff's own remark, such as a missing final newline. */
  kind: 'same' | 'added' | 'removed' | 'gap' | 'note'
  text: string
}

const KINDS: Record<string, DiffLine['kind']> = { ' ': 'same', '+': 'added', '-': 'removed', '@': 'gap' }

/** Reads one file's unified diff. Carriage returns are dropped only if every line ends in one, so a stray one stays in view. */
function diffLines(diff: string): DiffLine[] {
  const raw = diff.replace(/\n$/, '').split('\n')
  const lines = raw.slice(raw.findIndex((line) => line.startsWith('@@')) + 1).map((line): DiffLine => {
    const kind = KINDS[line.charAt(0)]
    return kind ? { kind, text: kind === 'gap' ? line : line.slice(1) } : { kind: 'note', text: line }
  })
  const isCrlf = lines.every(({ kind, text }) => kind === 'gap' || kind === 'note' || text.endsWith('\r'))
  return isCrlf ? lines.map(({ kind, text }) => ({ kind, text: text.replace(/\r$/, '') })) : lines
}

function diffSize(diffs: string[]): { added: number; removed: number } {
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

const LOOKS: Record<DiffLine['kind'], [sign: string, className: string]> = {
  same: ['', 'text-muted'],
  added: ['+', 'bg-accent-soft'],
  removed: ['−', 'bg-danger-soft'],
  gap: ['', 'bg-hover text-muted'],
  note: ['', 'text-muted italic'],
}

function DiffSize({ diffs }: { diffs: string[] }) {
  const { added, removed } = diffSize(diffs)
  return (
    <span className="flex shrink-0 gap-2 text-sm tabular-nums">
      <span className="text-accent">+{added}</span>
      <span className="text-danger">−{removed}</span>
    </span>
  )
}

const MORE_LINES = 2000

/** `lines` is how many show before the person asks for more. */
const Diff = memo(({ diff, lines = 40 }: { diff: string; lines?: number }) => {
  const all = useMemo(() => diffLines(diff), [diff])
  const [limit, setLimit] = useState(lines)
  return (
    <div className="font-mono text-sm leading-5 [tab-size:4]">
      {all.slice(0, limit).map(({ kind, text }, index) => (
        <div key={index} className={`flex pr-3 ${LOOKS[kind][1]}`}>
          <span className="w-[22px] shrink-0 select-none text-center">{LOOKS[kind][0]}</span>
          <span className="wrap-anywhere min-h-5 min-w-0 whitespace-pre-wrap">
            <Clipped text={showInvisible(text)}>{(shown) => shown}</Clipped>
          </span>
        </div>
      ))}
      {all.length > limit && (
        <button
          type="button"
          aria-expanded={false}
          className="w-full border-t py-1 font-sans text-muted hover:bg-hover"
          onClick={() => setLimit(limit + MORE_LINES)}
        >
          {plural(all.length - limit, 'more line')}
        </button>
      )}
    </div>
  )
})

export function DiffCard({ title, diffs, lines }: { title: ReactNode; diffs: string[]; lines?: number }) {
  return (
    <div className="card shrink-0 overflow-hidden">
      <div className="flex min-h-[30px] items-center gap-2 px-3 py-1 text-sm">
        <span className="wrap-anywhere min-w-0 flex-1">{title}</span>
        <DiffSize diffs={diffs} />
      </div>
      {diffs.map((diff, index) => (
        <div key={index} className="border-t">
          <Diff diff={diff} lines={lines} />
        </div>
      ))}
    </div>
  )
}
