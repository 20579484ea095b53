import { useState } from 'react'
import type { ExternalAgentView, KnownAgentView } from '../../../protocol/api/external'
import type { Settings } from '../../../protocol/settings'
import { oneLine, showInvisible } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { useProjectScope } from '../../state/navigation'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { useAction } from '../../ui/forms'
import { CopyButton } from '../../ui/markdown/copy-button'
import { ErrorText } from '../../ui/page'
import { ActionsRow, EmptyRow, Group, Row } from '../../ui/rows'
import { EntryActions, EntryDialog } from './entry-dialog'
import { writeCommandLine } from './entry-text'
import { saveSetting } from './save'

function ConfiguredRow({ agent, settings }: { agent: ExternalAgentView; settings: Settings }) {
  const { name, description, path } = agent
  const scope = useProjectScope()
  const [answer, setAnswer] = useState<string>()
  const test = useAction(async () => {
    setAnswer(undefined)
    const { title = name, version = '' } = await engine.call('testExternalAgent', { name, ...scope })
    setAnswer(`Connected to ${oneLine(`${title} ${version}`, 120)}.`)
  })
  const own = Object.hasOwn(settings.acp, name)
  return (
    <Row
      title={name}
      chips={
        <>
          {!path && <Chip tone="warn">Program not found</Chip>}
          {!own && <Chip>This project</Chip>}
        </>
      }
      description={
        <>
          {description && <span className="block">{description}</span>}
          <code>{showInvisible(writeCommandLine(agent))}</code>
        </>
      }
      below={
        <>
          {(test.pending || answer) && (
            <p role="status" className={`text-sm ${answer ? 'text-accent' : 'text-muted'}`}>
              {answer ?? 'Connecting…'}
            </p>
          )}
          <ErrorText>{test.error}</ErrorText>
        </>
      }
    >
      <Button aria-label={`Test ${name}`} aria-busy={test.pending} onClick={test.run}>
        Test
      </Button>
      {own && <EntryActions block="acp" name={name} settings={settings} />}
    </Row>
  )
}

function KnownRow({ name, title, description, command, args, path, install }: KnownAgentView) {
  const add = useAction(() => saveSetting(['acp', name], { command, args, description }))
  return (
    <Row
      title={title}
      chips={path ? <Chip tone="accent">Installed</Chip> : <Chip>Not installed</Chip>}
      description={description}
      error={add.error}
      below={
        !path && (
          <div className="flex max-w-full items-center gap-1 self-start rounded-md bg-selected pl-2 text-sm">
            <code className="wrap-anywhere">{install}</code>
            <CopyButton text={install} label={`Copy the command that installs ${title}`} />
          </div>
        )
      }
    >
      <Button aria-label={`Add ${title}`} onClick={add.run}>
        Add
      </Button>
    </Row>
  )
}

export function ExternalSection({ settings }: { settings: Settings }) {
  const { data, error } = useQuery('externalAgents', useProjectScope(), whenSetupChanges)
  const [adding, setAdding] = useState(false)
  return (
    <>
      <Group
        title="Your external agents"
        note="Other programs that work as subagents, over the Agent Client Protocol. Budgets do not cover what they spend."
      >
        {!data?.configured.length && <EmptyRow>{error ?? (data ? 'There are none yet.' : 'Looking…')}</EmptyRow>}
        {data?.configured.map((agent) => (
          // The result of a test says nothing about an entry that has changed since.
          <ConfiguredRow key={`${agent.name} ${writeCommandLine(agent)}`} agent={agent} settings={settings} />
        ))}
        <ActionsRow>
          <Button onClick={() => setAdding(true)}>Add another program…</Button>
        </ActionsRow>
      </Group>
      {data && data.known.length > 0 && (
        <Group title="Ready to add" note="Install and sign in to one in a terminal, then add it here.">
          {data.known.map((agent) => (
            <KnownRow key={agent.name} {...agent} />
          ))}
        </Group>
      )}
      {adding && <EntryDialog block="acp" settings={settings} onClose={() => setAdding(false)} />}
    </>
  )
}
