import { useVirtualizer } from '@tanstack/react-virtual'
import { memo, type RefObject, useCallback, useEffect, useMemo, useState } from 'react'
import { useStore } from 'zustand'
import type { History } from '../../state/history'
import { navigate, useNavigation } from '../../state/navigation'
import { useTree } from '../../state/tree'
import { useUnfolded } from '../../ui/fold'
import { inheritedKey } from '../forks/fork-lines'
import { useForks } from '../forks/use-forks'
import { RowView } from './row-view'
import { type Row, toRows } from './rows'

const OVERSCAN = 14
/** A history of no more rows is drawn whole, so that it can be selected, and read by a screen reader, from end to end. */
const SHORT = 100

const estimate = (row: Row | undefined) => (row?.kind === 'text' || row?.kind === 'user' ? 64 : 27)

interface Props {
  history: History
  scroller: RefObject<HTMLElement | null>
  /** The scroller is keeping itself at its end. */
  atEnd: boolean
  /** Called before scrolling to a message that was asked for from elsewhere. */
  onReveal: () => void
}

/** Draws only the rows near the view, and reads older history as the person nears the top. */
export const RowList = memo(({ history, scroller, atEnd, onReveal }: Props) => {
  const { run } = history
  const messages = useStore(history.store, (state) => state.messages)
  const more = useStore(history.store, (state) => state.more)
  const isFork = useTree((tree) => Boolean(tree.runs.get(run)?.fork))
  const [showInherited] = useUnfolded(inheritedKey(run))
  const forks = useForks(run)
  const rows = useMemo(() => {
    const reachedOrigin = !more || messages[0]?.run !== run
    return toRows(messages, { run, withOrigin: isFork && reachedOrigin, showInherited, forks })
  }, [messages, more, run, isFork, showInherited, forks])

  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => rows[index]?.key ?? index, [rows]),
    estimateSize: (index) => estimate(rows[index]),
    initialOffset: () => rows.reduce((sum, row) => sum + estimate(row), 0),
    overscan: !more && rows.length <= SHORT ? SHORT : OVERSCAN,
    paddingStart: 12,
    // Holds the view still when older rows arrive. Following the end is left to the scroller, which has more below us.
    anchorTo: 'end',
    scrollEndThreshold: -1,
  })
  // Making up for rows above that wrap anew would pull the view back from the end, as if the person had scrolled up.
  virtualizer.shouldAdjustScrollPositionOnItemSizeChange = atEnd ? () => false : undefined
  const items = virtualizer.getVirtualItems()

  const reveal = useNavigation(({ reveal }) => (reveal?.run === run ? reveal.message : null))
  const [revealed, setRevealed] = useState<string>()
  const oldest = messages[0]
  const beforeOldest = reveal !== null && more && oldest !== undefined && reveal < oldest.id
  const nearTop = (items[0]?.index ?? 0) === 0 && (showInherited || oldest?.run === run)
  useEffect(() => {
    if (oldest && (beforeOldest || nearTop)) void history.readOlder()
  }, [history, oldest, beforeOldest, nearTop])

  useEffect(() => {
    if (reveal === null || beforeOldest) return
    const exact = rows.findIndex(({ id }) => id === reveal)
    // A result has no row of its own: it shows with the call before it.
    const index = exact >= 0 ? exact : rows.findLastIndex(({ id }) => id < reveal)
    onReveal()
    virtualizer.scrollToIndex(Math.max(0, index), { align: 'center' })
    setRevealed(rows[index]?.key)
    navigate.revealed()
  }, [reveal, beforeOldest, rows, virtualizer, onReveal])

  // Rows stay in normal flow, so one that grows pushes the next down in the same frame.
  const above = items[0]?.start ?? 0
  const below = virtualizer.getTotalSize() - (items.at(-1)?.end ?? 0)
  return (
    <div style={{ paddingTop: above, paddingBottom: below }}>
      {items.map(({ index, key }) => {
        const row = rows[index]
        return (
          <div
            key={key}
            ref={virtualizer.measureElement}
            data-index={index}
            className={`flow-root ${key === revealed ? '-mx-2 rounded-card bg-accent-soft px-2' : ''}`}
          >
            {row && <RowView {...row} key={row.key} history={history} />}
          </div>
        )
      })}
    </div>
  )
})
