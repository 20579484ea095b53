import { PanelLeft } from 'lucide-react'
import { type ReactNode, useId } from 'react'
import { COMMANDS, type Command } from '../../../protocol/desktop'
import { formatCost } from '../../../protocol/format'
import { runCommand, shortcutOf } from '../../state/commands'
import { type Page, useNavigation } from '../../state/navigation'
import { useOverview } from '../../state/overview'
import { IconButton } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { ConversationList } from './conversation-list'

/** `children` is a note at the right, which describes the entry without becoming part of its name. */
function Entry({ command, page, children }: { command: Command; page?: Page; children?: ReactNode }) {
  const current = useNavigation((now) => now.page === page)
  const note = useId()
  return (
    <button
      type="button"
      aria-label={COMMANDS[command].title}
      aria-describedby={note}
      aria-current={current && 'page'}
      onClick={() => runCommand(command)}
      className="flex h-[30px] shrink-0 items-center justify-between gap-2 whitespace-nowrap rounded-md px-2 hover:bg-hover aria-[current=page]:bg-selected"
    >
      <span>{COMMANDS[command].title}</span>
      <span id={note} className="flex min-w-0 overflow-hidden text-muted text-sm">
        {children}
      </span>
    </button>
  )
}

function RequestCount() {
  const count = useOverview(({ data }) => data?.requests.length ?? 0)
  return count > 0 && <Chip tone="warn">{count}</Chip>
}

function CostToday() {
  const cost = useOverview(({ data }) => data && formatCost(data.today))
  return cost && <span className="truncate">{cost} today</span>
}

export function Sidebar() {
  return (
    <aside aria-label="Offshoot" className="flex min-h-0 flex-1 flex-col gap-px bg-sidebar px-2 py-2.5">
      <div className="group flex h-[30px] shrink-0 items-center justify-between pr-1 pl-2">
        <span className="font-semibold">Offshoot</span>
        <IconButton
          icon={PanelLeft}
          label="Hide the left panel"
          className="opacity-0 focus-visible:opacity-100 group-hover:opacity-100"
          onClick={() => runCommand('toggle-sidebar')}
        />
      </div>
      <Entry command="new-conversation" page="new">
        {shortcutOf('new-conversation')}
      </Entry>
      <Entry command="search">{shortcutOf('search')}</Entry>
      <Entry command="needs-you" page="needs-you">
        <RequestCount />
      </Entry>
      <ConversationList />
      <Entry command="agents" page="agents" />
      <Entry command="usage" page="usage">
        <CostToday />
      </Entry>
      <Entry command="settings" page="settings" />
    </aside>
  )
}

/** What stays of the left panel while it is hidden. */
export function SidebarRail() {
  return (
    <aside aria-label="Offshoot" className="flex w-10 shrink-0 flex-col items-center gap-2 border-r bg-sidebar py-3">
      <IconButton icon={PanelLeft} label="Show the left panel" onClick={() => runCommand('toggle-sidebar')} />
      <button
        type="button"
        aria-label="Needs you"
        className="flex empty:hidden"
        onClick={() => runCommand('needs-you')}
      >
        <RequestCount />
      </button>
    </aside>
  )
}
