import { MessageSquareOff } from 'lucide-react'
import type { RunKey } from '../../protocol/ids'
import { TOUR } from '../../protocol/models'
import { isLive, type Run } from '../../protocol/runs'
import { navigate } from '../app/navigation'
import { ConversationComposer } from '../composer/conversation-composer'
import { engine } from '../engine/client'
import { COLUMN, Transcript } from '../transcript/transcript'
import { Button } from '../ui/button'
import { Chip } from '../ui/chip'
import { EmptyState, Header } from '../ui/page'
import { showFailure } from '../ui/toast'
import { Banners } from './banners'
import { BudgetMeter } from './budget-meter'
import { TreeProvider, useRun, useTree, workOf } from './tree'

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
      <ConversationHeader run={run} />
      <Transcript run={run} />
      <div className={`shrink-0 pb-4 ${COLUMN}`}>
        <Banners conversation={conversation} />
        <ConversationComposer run={run} />
      </div>
    </>
  )
}

function ConversationHeader({ run }: { run: Run }) {
  const working = useTree((tree) => workOf(tree, run.key).some(isLive))
  return (
    <Header>
      <h1 className="min-w-16 flex-1 truncate font-semibold" title={run.label}>
        {run.label}
      </h1>
      {run.profile.model === TOUR && (
        <Chip
          tone="accent"
          className="@max-md:hidden"
          title="The model's choices are scripted. The tools, subagents and reports are real."
        >
          Scripted tour
        </Chip>
      )}
      <BudgetMeter conversation={run.key} />
      <Button disabled={!working} onClick={() => engine.call('stop', { run: run.key }).catch(showFailure)}>
        Stop all
      </Button>
    </Header>
  )
}
