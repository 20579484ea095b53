import { Plus, Search, SearchX } from 'lucide-react'
import { useMemo, useState } from 'react'
import type { Agent } from '../../../protocol/agents'
import { plural } from '../../../protocol/text'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { findAgents } from '../../features/setup/words'
import { useProjectScope } from '../../state/navigation'
import { Button } from '../../ui/button'
import { EmptyState, ErrorText, Header } from '../../ui/page'
import { AgentDetail } from './agent-detail'
import { AgentEditor, NEW_AGENT } from './agent-editor'
import { AgentList } from './agent-list'
import { selectAgent, startDraft, useAgentsPlace } from './place'

function Browser({ agents }: { agents: Agent[] }) {
  const [query, setQuery] = useState('')
  const selected = useAgentsPlace((now) => now.selected)
  const found = useMemo(() => findAgents(agents, query), [agents, query])
  const shown = found.find(({ name }) => name === selected) ?? found[0]

  return (
    <div className="@container flex min-h-0 flex-1 phone:flex-col">
      <AgentList agents={found} selected={shown}>
        {(keys) => (
          <div className="relative m-2.5 mb-1.5 flex items-center">
            <Search size={13} aria-hidden className="pointer-events-none absolute left-2.5 text-muted" />
            <input
              type="search"
              aria-label="Search agents"
              placeholder="Name, source or tool"
              value={query}
              onChange={(event) => setQuery(event.target.value)}
              onKeyDown={keys}
              className="field w-full pl-7"
            />
          </div>
        )}
      </AgentList>
      {shown ? (
        <AgentDetail
          key={shown.name}
          agent={shown}
          onDuplicated={({ name }) => {
            setQuery('')
            selectAgent(name)
          }}
        />
      ) : (
        <EmptyState icon={SearchX} title="No agent matches">
          <p>Try fewer or other words.</p>
          <Button onClick={() => setQuery('')}>Show all</Button>
        </EmptyState>
      )}
    </div>
  )
}

export function AgentsPage() {
  const { data: agents, error } = useQuery('agents', useProjectScope(), whenSetupChanges)
  const draft = useAgentsPlace((now) => now.draft)
  if (draft) return <AgentEditor draft={draft} />
  const warned = agents?.filter(({ warnings }) => warnings.length > 0).length
  return (
    <>
      <Header>
        <h1 className="font-semibold">Agents</h1>
        <span className="mr-auto text-muted text-sm">
          {agents && plural(agents.length, 'agent')}
          {warned ? ` · ${warned} with warnings` : ''}
        </span>
        <Button onClick={() => startDraft(NEW_AGENT)}>
          <Plus size={13} aria-hidden />
          New agent
        </Button>
      </Header>
      {error && (
        <div className="p-4">
          <ErrorText>{error}</ErrorText>
        </div>
      )}
      {agents && <Browser agents={agents} />}
    </>
  )
}
