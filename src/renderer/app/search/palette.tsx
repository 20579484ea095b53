import { Autocomplete } from '@base-ui/react/autocomplete'
import { Search } from 'lucide-react'
import { useEffect, useRef, useState } from 'react'
import { useQuery } from '../../client/use-query'
import { closeOverlay } from '../../state/layout'
import { useOverview } from '../../state/overview'
import { Modal } from '../../ui/dialog'
import { type Result, type ResultGroup, resultGroups } from './results'

/** `text` with every occurrence of the words picked out. */
function Marked({ text, words }: { text: string; words: string[] }) {
  if (words.length === 0) return text
  const literals = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'))
  // Splitting on a captured pattern puts the matches at the odd places.
  return text.split(new RegExp(`(${literals.join('|')})`, 'i')).map((part, index) =>
    index % 2 === 0 ? (
      part
    ) : (
      <mark key={index} className="bg-transparent font-semibold text-ink">
        {part}
      </mark>
    ),
  )
}

/** A search box takes no more than the engine does. */
const LONGEST_QUERY = 1000

function open(result: Result): void {
  closeOverlay()
  result.choose()
}

function ResultRow({ result, words }: { result: Result; words: string[] }) {
  return (
    <Autocomplete.Item
      value={result}
      onClick={() => open(result)}
      className="cursor-default select-none scroll-my-8 rounded-md px-2.5 py-1.5 data-highlighted:bg-selected"
    >
      <div className="flex items-baseline justify-between gap-4">
        <span className="truncate">{result.title}</span>
        <span className="shrink-0 text-muted text-sm">{result.note}</span>
      </div>
      {result.snippet && (
        <div className="wrap-anywhere line-clamp-2 text-muted text-sm">
          <Marked text={result.snippet} words={words} />
        </div>
      )}
    </Autocomplete.Item>
  )
}

/** One box for commands, conversations by title, and the full text of every conversation and subagent. */
export function Palette() {
  const [query, setQuery] = useState('')
  // Taken once, so that the list does not reorder under the arrow keys while agents work.
  const [conversations] = useState(() => useOverview.getState().data?.conversations ?? [])
  const text = query.trim()
  const words = text.toLowerCase().split(/\s+/).filter(Boolean)
  const hits = useQuery('search', text ? { text } : null, () => false)
  const groups = resultGroups(words, conversations, hits.data ?? [])

  // An Enter that comes before the hits waits for them.
  const [enteredOn, setEnteredOn] = useState<string>()
  const awaited = enteredOn === query ? groups[0]?.items[0] : undefined
  useEffect(() => {
    if (awaited) open(awaited)
  }, [awaited])

  const input = useRef<HTMLInputElement>(null)

  /** The dialog would wait a frame, in which a quick typist's first letters would land in the message box. */
  function focusAtOnce() {
    input.current?.focus()
    return input.current
  }

  return (
    <Modal aria-label="Search" initialFocus={focusAtOnce} onClose={closeOverlay} className="w-[620px] overflow-hidden">
      <Autocomplete.Root
        inline
        open
        mode="none"
        autoHighlight="always"
        keepHighlight
        items={groups}
        value={query}
        onValueChange={(value, { reason }) => reason === 'input-change' && setQuery(value)}
        itemToStringValue={(result: Result) => result.title}
      >
        <div className="flex shrink-0 items-center gap-2.5 border-b px-4">
          <Search size={15} aria-hidden className="text-muted" />
          <Autocomplete.Input
            ref={input}
            aria-label="Search"
            placeholder="Search every conversation, or type a command"
            onKeyDown={({ key, nativeEvent }) =>
              setEnteredOn(key === 'Enter' && !nativeEvent.isComposing && groups.length === 0 ? query : undefined)
            }
            maxLength={LONGEST_QUERY}
            className="h-12 flex-1 text-[14px] outline-none"
          />
        </div>
        <Autocomplete.Empty className="px-4 py-8 text-center text-muted empty:hidden">
          {hits.error ?? (hits.data ? 'Nothing matches. Try fewer or other words.' : 'Searching…')}
        </Autocomplete.Empty>
        <Autocomplete.List aria-label="Results" className="overflow-y-auto p-1.5 outline-none empty:hidden">
          {(group: ResultGroup) => (
            <Autocomplete.Group key={group.title} items={group.items}>
              <Autocomplete.GroupLabel className="px-2.5 pt-2 pb-1 font-semibold text-muted text-xs">
                {group.title}
              </Autocomplete.GroupLabel>
              <Autocomplete.Collection>
                {(result: Result) => <ResultRow key={result.id} result={result} words={words} />}
              </Autocomplete.Collection>
            </Autocomplete.Group>
          )}
        </Autocomplete.List>
      </Autocomplete.Root>
    </Modal>
  )
}
