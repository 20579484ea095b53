import { useState } from 'react'
import type { Agent } from '../../../protocol/agents'
import { oneLine } from '../../../protocol/text'
import { engine, tildePath } from '../../client/client'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { PluginSwitch } from '../../features/setup/plugin-switch'
import { navigate, useProjectScope } from '../../state/navigation'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { ConfirmDialog } from '../../ui/confirm-dialog'
import { PlainText } from '../../ui/markdown/clipped'
import { EmptyRow, Group, Row } from '../../ui/rows'
import { Warnings } from '../../ui/warnings'
import { AgentTools } from './agent-access'
import { AgentFacts } from './agent-facts'
import { DuplicateDialog } from './duplicate-dialog'
import { startDraft } from './place'

function AgentPlugins({ agent, editable }: { agent: Agent; editable: boolean }) {
  const { data: plugins, error } = useQuery('plugins', useProjectScope(), whenSetupChanges)
  const notes = [
    !agent.plugins && agent.mode !== 'primary' && 'As a subagent, it has those of the agent that calls it.',
    !editable && 'To choose others, duplicate it.',
  ]
  return (
    <Group title="Plugins" note={notes.filter(Boolean).join(' ')}>
      {!plugins && <EmptyRow>{error ?? 'Loading…'}</EmptyRow>}
      {plugins?.map(({ name, description }) => (
        <Row key={name} title={name} description={oneLine(description, 160)}>
          <PluginSwitch agent={agent} plugin={name} plugins={plugins} label={name} disabled={!editable} />
        </Row>
      ))}
    </Group>
  )
}

function Instructions({ agent }: { agent: Agent }) {
  const note = agent.systemPromptMode === 'replace' ? 'These replace the standard system prompt.' : undefined
  return (
    <Group title="Instructions" note={note}>
      <div className="px-4 py-3 text-[13px]">
        <PlainText text={agent.prompt} />
      </div>
    </Group>
  )
}

export function AgentDetail({ agent, onDuplicated }: { agent: Agent; onDuplicated: (copy: Agent) => void }) {
  const { name, external, unusable, file } = agent
  const source = useQuery('agentSource', { name, ...useProjectScope() }, whenSetupChanges).data
  const [dialog, setDialog] = useState<'duplicate' | 'delete' | null>(null)
  const close = () => setDialog(null)
  const defined = !external && !unusable

  return (
    <article aria-label={name} className="relative min-w-0 flex-1 overflow-y-auto @4xl:px-9 px-5 py-5">
      <div className="flex max-w-[688px] flex-col gap-4">
        <div className="flex flex-wrap items-center gap-2">
          <h2 className="wrap-anywhere font-semibold text-lg">{name}</h2>
          {agent.readOnly && <Chip>Read-only</Chip>}
          {unusable ? <Chip tone="danger">Cannot run</Chip> : agent.hidden && <Chip>Hidden</Chip>}
          <div className="ml-auto flex gap-2">
            {external && <Button onClick={() => navigate.toSettings('external')}>Set up</Button>}
            {source?.editable && <Button onClick={() => startDraft(source.text, name)}>Edit</Button>}
            {defined && <Button onClick={() => setDialog('duplicate')}>Duplicate…</Button>}
            {source?.editable && <Button onClick={() => setDialog('delete')}>Delete…</Button>}
          </div>
          {agent.description && (
            <p className="wrap-anywhere line-clamp-6 w-full whitespace-pre-line text-muted">{agent.description}</p>
          )}
        </div>
        <Warnings items={agent.warnings} />
        <AgentFacts agent={agent} />
        {external && (
          <p className="text-[13px] text-muted">
            It brings its own tools and instructions. What it asks permission for comes to you as an approval.
          </p>
        )}
        {defined && <AgentTools agent={agent} />}
        {defined && source && <AgentPlugins agent={agent} editable={source.pluginsEditable} />}
        {defined && agent.prompt && <Instructions agent={agent} />}
      </div>
      {dialog === 'duplicate' && <DuplicateDialog agent={agent} onDone={onDuplicated} onClose={close} />}
      {dialog === 'delete' && file && (
        <ConfirmDialog
          title={`Delete ${name}?`}
          description={`${tildePath(file)} is deleted for good. Conversations that used it are kept.`}
          verb="Delete"
          onConfirm={() => engine.call('deleteAgent', { name })}
          onClose={close}
        />
      )}
    </article>
  )
}
