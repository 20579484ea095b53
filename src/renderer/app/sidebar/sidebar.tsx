import { PanelLeft, Plus } from 'lucide-react'
import { type ComponentProps, type ReactNode, useId, useState } from 'react'
import type { ConversationSummary } from '../../../protocol/api/views'
import { COMMANDS, type Command } from '../../../protocol/desktop'
import { formatCost } from '../../../protocol/format'
import { folderName, tildePath } from '../../client/engine'
import { runCommand, shortcutOf, startIn } from '../../state/actions'
import { type Page, useNavigation } from '../../state/navigation'
import { groupByProject, loadOlderConversations, type Row, useOverview } from '../../state/overview'
import { Button, IconButton } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { ConversationRow } from './conversation-row'

/** So that one busy project does not bury the others. */
const ROWS_AT_FIRST = 15

function More(props: ComponentProps<'button'>) {
  return (
    <button
      type="button"
      className="h-7 w-full rounded-md px-2 text-left text-muted text-sm hover:bg-hover hover:text-ink"
      {...props}
    />
  )
}

function ProjectGroup({ project, rows }: { project: string; rows: Row[] }) {
  const [all, setAll] = useState(false)
  const open = useNavigation((now) => (now.page === 'conversation' ? now.conversation : null))
  const shown = rows.filter(({ conversation }, index) => all || index < ROWS_AT_FIRST || conversation.key === open)
  return (
    <div className="mt-2.5">
      <div className="group flex h-6 items-center justify-between pr-1 pl-2">
        <h2 title={tildePath(project)} className="truncate font-semibold text-muted text-xs">
          {folderName(project)}
        </h2>
        <IconButton
          icon={Plus}
          label={`Start in ${folderName(project)}`}
          className="opacity-0 focus-visible:opacity-100 group-hover:opacity-100"
          onClick={() => startIn(project)}
        />
      </div>
      <ul className="mt-0.5 flex flex-col gap-px">
        {shown.map((row) => (
          <ConversationRow key={row.conversation.key} {...row} current={row.conversation.key === open} />
        ))}
      </ul>
      {shown.length < rows.length && <More onClick={() => setAll(true)}>Show {rows.length - shown.length} more</More>}
    </div>
  )
}

function Groups({ conversations }: { conversations: ConversationSummary[] }) {
  return groupByProject(conversations).map((group) => <ProjectGroup key={group.project} {...group} />)
}

function ConversationList() {
  const { data, limit } = useOverview()
  const [showArchived, setShowArchived] = useState(false)
  const conversations = data?.conversations ?? []
  const archived = conversations.filter((one) => one.archived)
  return (
    <nav aria-label="Conversations" className="-mx-2 my-0.5 min-h-0 flex-1 overflow-y-auto px-2">
      {data?.conversations.length === 0 && (
        <p className="mt-4 px-2 text-muted text-sm">Your conversations will be listed here, by project.</p>
      )}
      <Groups conversations={conversations.filter((one) => !one.archived)} />
      <div className="mt-2.5">
        {conversations.length >= limit && <More onClick={loadOlderConversations}>Load older ones</More>}
        {archived.length > 0 && (
          <More aria-expanded={showArchived} onClick={() => setShowArchived(!showArchived)}>
            {showArchived ? 'Hide' : 'Show'} {archived.length} archived
          </More>
        )}
      </div>
      {showArchived && <Groups conversations={archived} />}
    </nav>
  )
}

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
      className="flex h-[30px] pointer-coarse:h-10 shrink-0 items-center justify-between gap-2 whitespace-nowrap rounded-md px-2 hover:bg-hover aria-[current=page]:bg-selected"
    >
      <span>{COMMANDS[command].title}</span>
      <span id={note} className="flex min-w-0 overflow-hidden text-muted text-sm">
        {children}
      </span>
    </button>
  )
}

function RequestCount() {
  const count = useOverview(({ data }) => (data ? data.requests.length + data.cutOffApplies.length : 0))
  return count > 0 && <Chip tone="warn">{count}</Chip>
}

function CostToday() {
  const cost = useOverview(({ data }) => data && formatCost(data.today))
  return (
    cost && (
      <span title={`${cost} today`} className="line-clamp-1 whitespace-normal">
        {cost} today
      </span>
    )
  )
}

export function Sidebar() {
  return (
    <aside aria-label="Offshoot" className="flex min-h-0 flex-1 flex-col gap-px bg-sidebar px-2 py-2.5">
      <div className="group flex h-[30px] shrink-0 items-center justify-between pr-1 pl-2">
        <span className="font-semibold">Offshoot</span>
        <IconButton
          icon={PanelLeft}
          label="Hide the left panel"
          className="phone:opacity-100 opacity-0 focus-visible:opacity-100 group-hover:opacity-100"
          onClick={() => runCommand('toggle-sidebar')}
        />
      </div>
      <Entry command="new-conversation" page="new">
        <span className="pointer-coarse:hidden">{shortcutOf('new-conversation')}</span>
      </Entry>
      <Entry command="search">
        <span className="pointer-coarse:hidden">{shortcutOf('search')}</span>
      </Entry>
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

/** What stays of the left panel on a phone, above every page. */
export function PhoneBar() {
  const needsYou = useNavigation((now) => now.page === 'needs-you')
  const count = useId()
  return (
    <aside aria-label="Offshoot" className="flex shrink-0 items-center gap-1 border-b bg-sidebar px-2 py-1">
      <Button
        variant="ghost"
        aria-label="Needs you"
        aria-describedby={count}
        aria-current={needsYou && 'page'}
        className="aria-[current=page]:bg-selected aria-[current=page]:text-ink"
        onClick={() => runCommand('needs-you')}
      >
        Needs you
        <span id={count} className="flex empty:hidden">
          <RequestCount />
        </span>
      </Button>
      <Button variant="ghost" onClick={() => runCommand('toggle-sidebar')}>
        Conversations
      </Button>
      <IconButton
        icon={Plus}
        label="New conversation"
        className="ml-auto"
        onClick={() => runCommand('new-conversation')}
      />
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
