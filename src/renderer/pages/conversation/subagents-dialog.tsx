import { Network } from 'lucide-react'
import { type KeyboardEvent, useEffect, useId, useRef, useState } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import { formatCost } from '../../../protocol/format'
import type { RunKey } from '../../../protocol/ids'
import { isLive } from '../../../protocol/runs'
import { oneLine, plural } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { ChildComposer } from '../../features/composer/child-composer'
import { Badges } from '../../features/runs/badges'
import { Elapsed } from '../../features/runs/elapsed'
import { activityText, statsText } from '../../features/runs/status'
import { Transcript } from '../../features/transcript/transcript'
import { navigate } from '../../state/navigation'
import { descendants, useTree } from '../../state/tree'
import { Modal } from '../../ui/dialog'
import { toggleAll } from '../../ui/fold'
import { EmptyState, Header } from '../../ui/page'
import { StatusIcon } from '../../ui/status-icon'
import { showFailure } from '../../ui/toast'

const LINE = 40

/** Pager keys, as a share of a page or a whole jump. */
const PAGES: Record<string, number> = {
  ' ': 1,
  PageDown: 1,
  'Ctrl+f': 1,
  b: -1,
  PageUp: -1,
  'Ctrl+b': -1,
  'Ctrl+d': 0.5,
  'Ctrl+u': -0.5,
  G: 1e6,
  End: 1e6,
  g: -1e6,
  Home: -1e6,
}

/** Keys that move by one line or row. */
const STEPS: Record<string, number> = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }

const keyName = (event: KeyboardEvent) => (event.ctrlKey || event.metaKey ? `Ctrl+${event.key}` : event.key)

/** Returns whether the key was one that scrolls. */
function scrollByKey(element: Element, key: string): boolean {
  const top = (STEPS[key] ?? 0) * LINE + (PAGES[key] ?? 0) * (element.clientHeight - LINE)
  if (top) element.scrollBy({ top })
  return top !== 0
}

const HINTS = {
  list: { 'j k': 'select', '⏎': 'open', m: 'message', c: 'cancel', x: 'cancel all', u: 'usage', q: 'close' },
  transcript: { 'j k': 'line', 'space b': 'page', 'g G': 'ends', v: 'unfold', m: 'message', c: 'cancel', q: 'back' },
  message: { '⏎': 'send', Tab: 'now or when it finishes', Esc: 'back' },
}

const stop = ({ key }: RunView) => engine.call('stop', { run: key }).catch(showFailure)

/** Every subagent of a conversation, live, with its transcript a key away. */
export function SubagentsDialog({ conversation, onClose }: { conversation: RunKey; onClose: () => void }) {
  const runs = useTree((tree) => descendants(tree, conversation))
  const [chosen, setChosen] = useState<RunKey>()
  const [reading, setReading] = useState(false)
  const [writing, setWriting] = useState(false)
  const body = useRef<HTMLDivElement>(null)
  const selected = runs.find(({ key }) => key === chosen) ?? runs[0]

  useEffect(() => {
    if (!writing) body.current?.querySelector<HTMLElement>(reading ? '[data-transcript]' : '[role=listbox]')?.focus()
  }, [reading, writing])

  /** Returns whether the key meant something. */
  function press(key: string): boolean {
    const leave = writing ? () => setWriting(false) : reading ? () => setReading(false) : onClose
    const actions: Record<string, (() => unknown) | false | undefined> = writing
      ? { Escape: leave }
      : {
          Escape: leave,
          q: leave,
          m: selected && (() => setWriting(true)),
          c: selected && (() => stop(selected)),
          Enter: !reading && selected && (() => setReading(true)),
          x: !reading && (() => runs.filter((run) => run.parent === conversation && isLive(run)).map(stop)),
          u: !reading && (() => navigate.toUsage('conversation')),
          v: reading && selected && (() => toggleAll(selected.key)),
          'Ctrl+o': reading && selected && (() => toggleAll(selected.key)),
        }
    const action = actions[key]
    if (action) action()
    if (action || writing) return Boolean(action)
    const transcript = body.current?.querySelector('[data-transcript]')
    if (transcript) return scrollByKey(transcript, key)
    const next = selected && STEPS[key] && runs[runs.indexOf(selected) + STEPS[key]]
    if (next) setChosen(next.key)
    return key in STEPS
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing || !press(keyName(event))) return
    event.preventDefault()
    event.stopPropagation()
  }

  return (
    <Modal aria-label="Subagents" className="h-[76vh] w-[820px] overflow-hidden" onClose={onClose}>
      <div
        ref={body}
        className="flex min-h-0 flex-1 flex-col **:data-transcript:outline-none"
        onKeyDownCapture={onKeyDown}
      >
        <Header>
          <h2 className="truncate font-semibold">{reading ? selected?.label : 'Subagents'}</h2>
          <span className="truncate text-muted text-sm">
            {reading && selected
              ? statsText(selected)
              : `${plural(runs.length, 'run')} · ${runs.filter(isLive).length} at work`}
          </span>
        </Header>
        {reading && selected ? (
          <Transcript key={selected.key} run={selected} />
        ) : (
          <RunList
            runs={runs}
            selected={selected}
            onOpen={(run) => {
              setChosen(run.key)
              setReading(true)
            }}
          />
        )}
        {writing && selected && (
          <div className="px-3 pb-3">
            <ChildComposer key={selected.key} run={selected} modal onSent={() => setWriting(false)} />
          </div>
        )}
        <p className="flex flex-wrap gap-x-4 border-t px-4 py-2 text-muted text-xs">
          {Object.entries(HINTS[writing ? 'message' : reading ? 'transcript' : 'list']).map(([keys, meaning]) => (
            <span key={keys}>
              <kbd className="font-sans font-semibold text-ink">{keys}</kbd> {meaning}
            </span>
          ))}
        </p>
      </div>
    </Modal>
  )
}

function RunList({
  runs,
  selected,
  onOpen,
}: {
  runs: RunView[]
  selected: RunView | undefined
  onOpen: (run: RunView) => void
}) {
  const prefix = useId()
  const active = selected && prefix + selected.id
  useEffect(() => {
    if (active) document.getElementById(active)?.scrollIntoView({ block: 'nearest' })
  }, [active])

  return (
    <div
      role="listbox"
      aria-label="Subagents"
      aria-activedescendant={active}
      tabIndex={0}
      className="flex min-h-0 flex-1 flex-col overflow-y-auto p-1.5 outline-none"
    >
      {runs.length === 0 && (
        <EmptyState icon={Network} title="No subagents yet">
          Ask the agent to hand out parts of a job, and they appear here.
        </EmptyState>
      )}
      {runs.map((run) => (
        // biome-ignore lint/a11y/useKeyWithClickEvents: the dialog handles the keys
        <div
          key={run.key}
          id={prefix + run.id}
          role="option"
          tabIndex={-1}
          aria-selected={run === selected}
          onClick={() => onOpen(run)}
          style={{ paddingLeft: 10 + Math.max(0, run.depth - 1) * 18 }}
          className="flex h-8 shrink-0 cursor-default items-center gap-2 rounded-md pr-2.5 text-muted text-sm tabular-nums hover:bg-hover aria-selected:bg-selected"
        >
          <StatusIcon status={run.status} />
          <span className="truncate font-medium text-base text-ink normal-nums">{run.label}</span>
          {run.id}
          <Badges run={run} />
          <span className="min-w-0 flex-1 truncate">{oneLine(activityText(run), 200)}</span>
          <Elapsed runs={[run]} />
          <span className="min-w-14 shrink-0 text-right">{formatCost(run.spend)}</span>
        </div>
      ))}
    </div>
  )
}
