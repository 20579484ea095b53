import type { ExternalAgentView, KnownAgentView } from '../../../protocol/api/external'
import type { Settings } from '../../../protocol/settings'
import { oneLine } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { useProjectScope } from '../../state/navigation'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { useAction } from '../../ui/forms'
import { CopyButton } from '../../ui/markdown/copy-button'
import { ActionsRow, EmptyRow, Group, Row } from '../../ui/rows'
import { AddEntry, EntryActions, TestableRow } from './entry-dialog'
import { writeCommandLine } from './entry-text'
import { EXTERNAL_AGENT } from './program-forms'
import { saveSetting } from './save'

function ConfiguredRow({ agent, settings }: { agent: ExternalAgentView; settings: Settings }) {
  const { name, description, path } = agent
  const scope = useProjectScope()
  async function test() {
    const { title = name, version = '' } = await engine.call('testExternalAgent', { name, ...scope })
    return `Connected to ${oneLine(`${title} ${version}`, 120)}.`
  }
  const own = Object.hasOwn(settings.acp, name)
  const chips = (
    <>
      {!path && <Chip tone="warn">Program not found</Chip>}
      {!own && <Chip>This project</Chip>}
    </>
  )
  return (
    <TestableRow name={name} chips={chips} description={description} line={writeCommandLine(agent)} onTest={test}>
      {own && <EntryActions of={EXTERNAL_AGENT} name={name} settings={settings} />}
    </TestableRow>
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
  return (
    <>
      <Group
        title="Your external agents"
        note="Other programs that work as subagents, over the Agent Client Protocol. Budgets do not cover what they spend."
      >
        {!data?.configured.length && <EmptyRow>{error ?? (data ? 'There are none yet.' : 'Looking…')}</EmptyRow>}
        {data?.configured.map((agent) => (
          <ConfiguredRow key={`${agent.name} ${writeCommandLine(agent)}`} agent={agent} settings={settings} />
        ))}
        <ActionsRow>
          <AddEntry of={EXTERNAL_AGENT} settings={settings}>
            Add another program…
          </AddEntry>
        </ActionsRow>
      </Group>
      {data && data.known.length > 0 && (
        <Group title="Ready to add" note="Install and sign in to one in a terminal, then add it here.">
          {data.known.map((agent) => (
            <KnownRow key={agent.name} {...agent} />
          ))}
        </Group>
      )}
    </>
  )
}
