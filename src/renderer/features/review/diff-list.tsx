import { useVirtualizer } from '@tanstack/react-virtual'
import { type KeyboardEvent, useCallback, useEffect, useLayoutEffect, useRef, useState } from 'react'
import { useLayout } from '../../state/layout'
import { FileTree } from './file-tree'
import type { Line } from './hunks'
import { RowView } from './row-view'
import { heightOf, type Row } from './rows'
import type { ReviewState } from './use-review'

const fileOf = (row?: Row) => (row && 'file' in row ? row.file : undefined)

interface Props {
  review: ReviewState
  split: boolean
  /** Where there is no room for both, the file tree shows in place of the diffs. */
  showsTree: boolean
  onChosen: () => void
}

/** The file tree and the diffs, with the keys that move through them. */
export function DiffList({ review, split, showsTree, onChosen }: Props) {
  const { files, rows, selection, actions, inView } = review
  const scroller = useRef<HTMLDivElement>(null)
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: (index) => heightOf(rows[index]),
    getItemKey: useCallback((index: number) => rows[index]?.key ?? index, [rows]),
    paddingStart: 12,
    overscan: 3,
  })

  // The file that the person went to stays at the top while diffs arrive above it, until they scroll.
  const [chosen, setChosen] = useState<{ key: string }>()
  const release = () => setChosen(undefined)
  const chosenAt = chosen ? rows.findIndex(({ key }) => key === `head ${chosen.key}`) : -1
  useLayoutEffect(() => {
    if (chosen && chosenAt >= 0) list.scrollToIndex(chosenAt, { align: 'start' })
  }, [chosen, chosenAt, list])

  const top = list.getVirtualItems().find(({ end }) => end > (list.scrollOffset ?? 0) + 20)
  const currentKey = chosen?.key ?? selection?.file ?? fileOf(top && rows[top.index])?.key
  const current = files.find(({ key }) => key === currentKey) ?? files[0]
  useEffect(() => {
    inView.current = current?.key
  })
  useEffect(() => scroller.current?.focus({ preventScroll: true }), [])

  const choose = useCallback(
    (key: string) => {
      setChosen({ key })
      actions.select(undefined)
      onChosen()
      scroller.current?.focus({ preventScroll: true })
    },
    [actions, onChosen],
  )

  const rowWith = (line?: Line) => rows.findIndex((row) => row.kind === 'lines' && line && row.lines.includes(line))

  function moveTo(to: Line | undefined, extend = false) {
    const file = fileOf(rows[rowWith(to)])?.key
    if (!to || !file) return
    release()
    actions.select({ file, from: (extend && selection?.from) || to, to })
    list.scrollToIndex(rowWith(to))
  }

  function onKeyDown(event: KeyboardEvent) {
    const { target, key, shiftKey, ctrlKey, metaKey, altKey } = event
    const isElsewhere = target instanceof Element && target.closest('textarea, select, [role=dialog]')
    if (!current || isElsewhere || ctrlKey || metaKey || altKey) return
    const lines = actions.linesOf(current.key)
    const at = selection ? lines.indexOf(selection.to) : -1
    const firstChange = lines.find(({ type }) => type !== 'normal')
    const toFile = (by: number) => choose((files[files.indexOf(current) + by] ?? current).key)
    const toLine = (by: number) => moveTo(at < 0 ? firstChange : lines[at + by], shiftKey)
    const toHunk = (by: number) => {
      const hunks = files.flatMap(({ diff, isFolded }) => (isFolded ? [] : (diff?.hunks ?? [])))
      const here = rows[rowWith(lines[at] ?? firstChange)]
      const index = hunks.findIndex(({ range }) => here?.kind === 'lines' && range === here.range)
      moveTo(hunks[index + (at < 0 && by > 0 ? 0 : by)]?.slices.flat().find(({ type }) => type !== 'normal'))
    }
    const keys: Record<string, () => void> = {
      j: () => toFile(1),
      k: () => toFile(-1),
      n: () => toHunk(1),
      p: () => toHunk(-1),
      arrowdown: () => toLine(1),
      arrowup: () => toLine(-1),
      v: () => actions.toggleViewed(current),
      s: () => useLayout.setState({ splitDiffs: !split }),
      e: () => actions.unfold(current, [...Array((current.diff?.hunks.length ?? 0) + 1).keys()]),
      c() {
        const range = selection && at >= 0 ? actions.selected(selection) : firstChange ? [firstChange] : []
        if (!range.length) return
        list.scrollToIndex(rowWith(range.at(-1)))
        actions.comment(current, range, { text: '', typed: '' })
      },
    }
    const act = keys[key.toLowerCase()]
    if (key.startsWith('Page') || [' ', 'Home', 'End'].includes(key)) release()
    if (!act) return
    event.preventDefault()
    act()
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only hears the keys of what is inside it
    <div className="relative flex min-h-0 flex-1" onKeyDown={onKeyDown}>
      <div
        className={`@2xl:static @2xl:block @2xl:w-[200px] shrink-0 @2xl:border-r bg-canvas ${showsTree ? 'absolute inset-0 z-2' : 'hidden'}`}
      >
        <FileTree files={files} current={current?.key} onChoose={choose} />
      </div>
      <div
        ref={scroller}
        data-review-list
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and takes the review's keys
        tabIndex={0}
        className="min-w-0 flex-1 overflow-y-auto px-3 outline-none contain-strict [overflow-anchor:none]"
        onWheel={release}
        onPointerDown={release}
      >
        <div className="relative" style={{ height: list.getTotalSize() }}>
          {list.getVirtualItems().map(({ key, index, start }) => {
            const row = rows[index] as Row
            const isSelected = row.kind === 'lines' && row.file.key === selection?.file
            return (
              <div
                key={key}
                ref={list.measureElement}
                data-index={index}
                className="absolute inset-x-0"
                style={{ top: start }}
              >
                <RowView row={row} split={split} selection={isSelected ? selection : undefined} />
              </div>
            )
          })}
        </div>
      </div>
    </div>
  )
}
