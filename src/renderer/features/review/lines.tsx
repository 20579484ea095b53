import { Plus } from 'lucide-react'
import { type MouseEvent, type ReactNode, useDeferredValue, useMemo } from 'react'
import { Diff, type EventMap, getChangeKey, type RenderGutter } from 'react-diff-view'
import { showInvisible } from '../../../protocol/text'
import { asHunk, type Line, numberOf, paired, sideOf } from './hunks'
import { lineOf } from './notes'
import { RemarkCard } from './remarks'
import { keyOfRemark, type RowOf } from './rows'
import { tokensOf } from './tokens'
import { type Selection, useActions } from './use-review'

const MAX_SHOWN = 5000

function readable(line: Line): Line {
  const rest = line.content.length - MAX_SHOWN
  const content = showInvisible(line.content.slice(0, MAX_SHOWN)) + (rest > 0 ? `… (${rest} more characters)` : '')
  return content === line.content ? line : { ...line, content }
}

/** One slice of a diff. `selection` is given only if it lies in this file. */
export function Lines({ row, split, selection }: { row: RowOf<'lines'>; split: boolean; selection?: Selection }) {
  const { file, lines, remarks } = row
  const actions = useActions()
  const shown = useMemo(() => lines.map(readable), [lines])
  const hunks = useMemo(() => [asHunk(split ? paired(shown) : shown)], [shown, split])
  // Colours follow the first paint, and give way to scrolling.
  const isSettled = useDeferredValue(true, false)
  const tokens = useMemo(() => (isSettled ? tokensOf(shown, file.path) : undefined), [isSettled, shown, file.path])
  const selected = useMemo(() => (selection ? actions.selected(selection) : []), [selection, actions])

  const { gutterEvents, renderGutter } = useMemo(() => {
    const original = (line: Line) => lines[shown.indexOf(line)] ?? line
    const reach = (to: Line, extend: boolean) => ({ file: file.key, from: (extend && selection?.from) || to, to })
    const gutterEvents: EventMap = {
      onMouseDown: ({ change }, { target, shiftKey }) => {
        const isButton = target instanceof Element && target.closest('button')
        if (change && !(isButton && (shiftKey || selected.includes(original(change)))))
          actions.select(reach(original(change), shiftKey))
      },
      onMouseEnter: ({ change }, { buttons }) => {
        if (change && buttons === 1 && selection) actions.select(reach(original(change), true))
      },
    }
    const comment = (line: Line, { shiftKey }: MouseEvent) => {
      // With Shift, a comment that is being written grows to this line.
      const open = file.remarks
        .flatMap((remark) => ('comment' in remark ? remark.comment : []))
        .findLast(({ text }) => shiftKey && !text)
      const from = open && lineOf(open, actions.linesOf(file.key))
      const range = selected.includes(line)
        ? selected
        : actions.selected({ ...reach(line, shiftKey), ...(from && { from }) })
      if (open) actions.notes.remove(open.id)
      actions.comment(file, range, { text: '', typed: open?.typed ?? '' })
    }
    const renderGutter: RenderGutter = ({ change, side, inHoverState, renderDefault }) => (
      <>
        {renderDefault()}
        {inHoverState && (split || side === 'new') && (
          <button
            type="button"
            aria-label={`Comment on line ${numberOf(change)}`}
            title="Comment. For a range, first drag over the line numbers."
            className="absolute top-px -right-3.5 z-1 flex size-[18px] items-center justify-center rounded bg-busy text-canvas"
            onClick={(event) => comment(original(change), event)}
          >
            <Plus size={13} aria-hidden />
          </button>
        )}
      </>
    )
    return { gutterEvents, renderGutter }
  }, [actions, file, lines, shown, selection, selected, split])

  const widgets: Record<string, ReactNode> = {}
  for (const line of lines) {
    const said = remarks?.get(line) ?? []
    if (!said.length && !line.lacksNewline) continue
    widgets[getChangeKey(line)] = (
      <div className={`flex flex-col gap-1.5 px-3 py-1.5 ${split ? '' : '@2xl:pl-[88px]'}`}>
        {line.lacksNewline && <p className="text-muted italic">No newline at the end of the {sideOf(line)} file</p>}
        {said.map((remark) => (
          <RemarkCard key={keyOfRemark(remark)} remark={remark} file={file} line={line} />
        ))}
      </div>
    )
  }
  return (
    <Diff
      diffType="modify"
      viewType={split ? 'split' : 'unified'}
      hunks={hunks}
      tokens={tokens}
      widgets={widgets}
      selectedChanges={lines.filter((line) => selected.includes(line)).map(getChangeKey)}
      gutterEvents={gutterEvents}
      renderGutter={renderGutter}
    />
  )
}
