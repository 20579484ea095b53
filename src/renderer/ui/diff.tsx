import { memo, type ReactNode, useMemo, useState } from 'react'
import { plural, showInvisible } from '../../protocol/text'
import { type DiffLine, diffLines, diffSize } from './diff-lines'
import { Clipped } from './markdown/clipped'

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
