import { MessageSquareOff } from 'lucide-react'
import { useState } from 'react'
import type { RunKey } from '../../../protocol/ids'
import { Timeline } from '../../features/timeline/timeline'
import { COLUMN, Transcript } from '../../features/transcript/transcript'
import { navigate } from '../../state/navigation'
import { TreeProvider, useRun, useTree } from '../../state/tree'
import { Button } from '../../ui/button'
import { EmptyState, Header } from '../../ui/page'
import { Banners } from './banners'
import { ConversationComposer } from './conversation-composer'
import { ConversationHeader } from './conversation-header'

export function ConversationView({ run }: { run: RunKey }) {
  return (
    <TreeProvider key={run} conversation={run}>
      <div className="@container flex h-full min-h-0 min-w-0 flex-1 flex-col">
        <Conversation conversation={run} />
      </div>
    </TreeProvider>
  )
}

function Conversation({ conversation }: { conversation: RunKey }) {
  const run = useRun(conversation)
  const error = useTree((tree) => tree.error)
  const [timeline, setTimeline] = useState(false)
  if (error) {
    return (
      <EmptyState icon={MessageSquareOff} title="This conversation cannot be shown">
        {error}
        <Button onClick={navigate.forgetConversation}>Close it</Button>
      </EmptyState>
    )
  }
  if (!run) return <Header>{null}</Header>
  return (
    <>
      <ConversationHeader run={run} timeline={timeline} onToggleTimeline={() => setTimeline(!timeline)} />
      <Transcript run={run} />
      <div className={`shrink-0 pb-4 ${COLUMN}`}>
        {timeline && (
          <div className="mb-2">
            <Timeline run={conversation} />
          </div>
        )}
        <Banners conversation={conversation} />
        <ConversationComposer run={run} />
      </div>
    </>
  )
}
