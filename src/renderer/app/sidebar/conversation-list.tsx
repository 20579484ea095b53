import { Plus } from 'lucide-react'
import { type ComponentProps, useState } from 'react'
import type { ConversationSummary } from '../../../protocol/api/views'
import { folderName, tildePath } from '../../client/client'
import { startIn } from '../../state/commands'
import { groupByProject, type Row } from '../../state/groups'
import { useNavigation } from '../../state/navigation'
import { loadOlderConversations, useOverview } from '../../state/overview'
import { IconButton } from '../../ui/button'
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

export function ConversationList() {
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
