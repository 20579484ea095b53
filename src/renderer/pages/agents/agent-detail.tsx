import { useState } from 'react'
import type { Agent } from '../../../protocol/agents'
import type { AgentAccess } from '../../../protocol/api/extensions'
import { type Action, MODE_TEXTS } from '../../../protocol/permissions'
import { oneLine, showInvisible } from '../../../protocol/text'
import { engine, tildePath } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { PluginSwitch } from '../../features/setup/plugin-switch'
import { navigate, useProjectScope } from '../../state/navigation'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { ConfirmDialog, Dialog, FormActions } from '../../ui/dialog'
import { useAction } from '../../ui/forms'
import { PlainText } from '../../ui/markdown/clipped'
import { Warnings } from '../../ui/page'
import { EmptyRow, Group, Labelled, Row } from '../../ui/rows'
import { AgentFacts } from './agent-facts'
import { startDraft } from './place'

interface DuplicateDialogProps {
  agent: Agent
  onDone: (copy: Agent) => void
  onClose: () => void
}

function DuplicateDialog({ agent, onDone, onClose }: DuplicateDialogProps) {
  const scope = useProjectScope()
  const [name, setName] = useState(`${agent.name.split(':').at(-1)}-copy`)
  const duplicate = useAction(async () => {
    onDone(await engine.call('duplicateAgent', { name: agent.name, as: name.trim(), ...scope }))
    onClose()
  })
  return (
    <Dialog
      title={`Duplicate ${agent.name}`}
      description="The copy is a file of your own, which you can edit and use in every project."
      onClose={onClose}
    >
      <form onSubmit={duplicate.run} className="flex flex-col gap-3">
        <Labelled label="Name">
          <input
            value={name}
            maxLength={200}
            onChange={(event) => setName(event.target.value)}
            onFocus={(event) => event.target.select()}
            className="field"
          />
        </Labelled>
        <FormActions verb="Duplicate" action={duplicate} disabled={!name.trim()} onCancel={onClose} />
      </form>
    </Dialog>
  )
}

const VERDICTS = {
  allow: { tone: 'accent', word: 'Allowed' },
  ask: { tone: 'warn', word: 'Asks' },
  deny: { tone: 'danger', word: 'Denied' },
} as const

function Verdict({ action }: { action: Action | null }) {
  return action ? <Chip tone={VERDICTS[action].tone}>{VERDICTS[action].word}</Chip> : <Chip>Otherwise by the mode</Chip>
}

function RuledTool({ name, action, excepted, rules }: AgentAccess['tools'][number]) {
  return (
    <li className="px-4 py-2.5 text-sm">
      <div className="flex items-center justify-between gap-3">
        <code className="wrap-anywhere font-semibold">{name}</code>
        {excepted ? <Chip tone="warn">Only as listed</Chip> : <Verdict action={action} />}
      </div>
      {rules.map((rule, index) => (
        <p key={index} className="wrap-anywhere mt-1 text-muted">
          <code className={rule.ignored ? 'line-through' : 'text-ink'}>
            {rule.action} {showInvisible(rule.pattern)}
          </code>{' '}
          from {rule.set}
          {rule.ignored && ', which can only tighten'}
        </p>
      ))}
    </li>
  )
}

/** The tools that an agent really gets, and what decides each use of one. */
function AgentTools({ agent }: { agent: Agent }) {
  const { data, error } = useQuery('agentAccess', { name: agent.name, ...useProjectScope() }, whenSetupChanges)
  const plain = data?.tools.filter(({ rules }) => rules.length === 0) ?? []
  const ruled = data?.tools.filter(({ rules }) => rules.length > 0) ?? []
  const note = agent.mode === 'primary' ? undefined : 'As a subagent, it is also held to the rules of those above it.'
  return (
    <Group title="Tools and permissions" note={note}>
      {!data?.tools.length && (
        <EmptyRow>{error ?? (data ? 'It has no tools, so it can only answer.' : 'Loading…')}</EmptyRow>
      )}
      {data && data.tools.length > 0 && (
        <Row
          title={`Mode: ${MODE_TEXTS[data.mode].label}`}
          description={`${MODE_TEXTS[data.mode].hint}. The mode decides where no rule does.`}
          below={
            plain.length > 0 && (
              <ul aria-label="Tools with no rules" className="flex flex-wrap gap-1.5">
                {plain.map(({ name }) => (
                  <li key={name} className="wrap-anywhere rounded-md bg-selected px-1.5 py-px font-mono text-sm">
                    {name}
                  </li>
                ))}
              </ul>
            )
          }
        />
      )}
      {ruled.length > 0 && (
        <ul aria-label="Tools with rules" className="divide-y">
          {ruled.map((tool) => (
            <RuledTool key={tool.name} {...tool} />
          ))}
        </ul>
      )}
    </Group>
  )
}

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
