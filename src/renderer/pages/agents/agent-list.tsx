import { useVirtualizer } from '@tanstack/react-virtual'
import { TriangleAlert } from 'lucide-react'
import { type KeyboardEvent, type ReactNode, useEffect, useId, useRef } from 'react'
import type { Agent } from '../../../protocol/agents'
import { oneLine } from '../../../protocol/text'
import { sourceLabel } from '../../features/setup/words'
import { selectAgent } from './place'

const ROW_HEIGHT = 50
const STEPS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 }
const ENDS: Record<string, number> = { Home: -Infinity, End: Infinity }

interface AgentListProps {
  agents: Agent[]
  selected?: Agent
  /** The search box above the list, which is given the handler that moves through it. */
  children: (onKeyDown: (event: KeyboardEvent) => void) => ReactNode
}

/** Draws only the rows in view, since people install hundreds of agents. */
export function AgentList({ agents, selected, children }: AgentListProps) {
  const id = useId()
  const scroller = useRef<HTMLDivElement>(null)
  const rows = useVirtualizer({
    count: agents.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 8,
    paddingEnd: 10,
  })
  const current = selected ? agents.indexOf(selected) : -1
  useEffect(() => {
    if (current >= 0) rows.scrollToIndex(current)
  }, [rows, current])

  function move(event: KeyboardEvent) {
    const step = STEPS[event.key] ?? (event.target === scroller.current ? ENDS[event.key] : undefined)
    const next = step && agents[Math.max(0, Math.min(current + step, agents.length - 1))]
    if (!next || event.ctrlKey || event.metaKey) return
    event.preventDefault()
    selectAgent(next.name)
  }

  const inView = rows.getVirtualItems()
  return (
    <div className="flex @4xl:w-[320px] w-[230px] phone:max-h-2/5 phone:w-auto phone:border-r-0 phone:border-b shrink-0 flex-col border-r">
      {children(move)}
      <div
        ref={scroller}
        role="listbox"
        aria-label="Agents"
        aria-activedescendant={inView.some(({ index }) => index === current) ? `${id}-${current}` : undefined}
        tabIndex={0}
        onKeyDown={move}
        className="group min-h-0 flex-1 overflow-y-auto px-2.5 outline-none"
      >
        <div className="relative" style={{ height: rows.getTotalSize() }}>
          {inView.map(({ index, start }) => {
            const agent = agents[index]
            if (!agent) return null
            return (
              // biome-ignore lint/a11y/useFocusableInteractive lint/a11y/useKeyWithClickEvents: the list holds the focus
              <div
                key={agent.name}
                id={`${id}-${index}`}
                role="option"
                aria-selected={index === current}
                aria-posinset={index + 1}
                aria-setsize={agents.length}
                onClick={() => selectAgent(agent.name)}
                style={{ top: start, height: ROW_HEIGHT - 1 }}
                className="absolute inset-x-0 flex cursor-default select-none flex-col justify-center rounded-md px-2.5 outline-busy -outline-offset-2 hover:bg-hover aria-selected:bg-selected group-focus-visible:aria-selected:outline-2"
              >
                <div className="flex items-center gap-1.5">
                  <span className="truncate font-medium text-[13px]">{agent.name}</span>
                  {agent.warnings.length > 0 && (
                    <TriangleAlert size={12} role="img" aria-label="Has warnings" className="shrink-0 text-warn" />
                  )}
                  <span className="ml-auto max-w-[45%] shrink-0 truncate pl-1 text-muted text-xs">
                    {sourceLabel(agent)}
                  </span>
                </div>
                <div className="truncate text-muted text-sm">
                  {agent.unusable ? 'Could not be read' : oneLine(agent.description, 120) || 'No description'}
                </div>
              </div>
            )
          })}
        </div>
      </div>
    </div>
  )
}
