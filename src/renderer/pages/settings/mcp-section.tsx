import type { McpServerView } from '../../../protocol/api/extensions'
import { isSwitchedOff, type Settings } from '../../../protocol/settings'
import { oneLine, plural, showInvisible } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { SignInButton } from '../../features/setup/sign-in-button'
import { sourceLabel } from '../../features/setup/words'
import { useProjectScope } from '../../state/navigation'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { useAction } from '../../ui/forms'
import { ErrorText, Warnings } from '../../ui/page'
import { ActionsRow, Details, EmptyRow, Group, Row } from '../../ui/rows'
import { AddEntry, EntryActions } from './entry-dialog'
import { MCP_SERVER } from './program-forms'
import { saveChangedFields } from './save'

const STATUSES = {
  idle: { tone: 'neutral', word: 'Not started' },
  starting: { tone: 'warn', word: 'Starting…' },
  ready: { tone: 'accent', word: 'Ready' },
  failed: { tone: 'danger', word: 'Failed' },
} as const

function Tools({ tools, leftOut }: McpServerView) {
  return (
    <>
      {tools.length > 0 && (
        <Details summary={plural(tools.length, 'tool')}>
          {tools.map(({ alias, description, readOnly }) => (
            <li key={alias}>
              <code>{alias}</code> {readOnly && <Chip>Only reads</Chip>}
              <p className="text-muted">{oneLine(description, 200)}</p>
            </li>
          ))}
        </Details>
      )}
      <Warnings items={leftOut.map(({ name, reason }) => `The tool ${oneLine(name, 80)} is left out. ${reason}`)} />
    </>
  )
}

function ServerRow({ server, settings }: { server: McpServerView; settings: Settings }) {
  const { name, source, target, status, error, signIn } = server
  const scope = useProjectScope()
  const restart = useAction(() => engine.call('restartMcpServer', { name, ...scope }))
  const account = { kind: 'server', name, ...scope } as const
  const signOut = useAction(() => engine.call('signOut', account))
  const { tone, word } = signIn === 'needed' ? ({ tone: 'warn', word: 'Needs sign-in' } as const) : STATUSES[status]
  const verb = status === 'idle' ? 'Start' : 'Restart'
  return (
    <Row
      title={name}
      chips={
        <>
          <Chip role="status" tone={tone}>
            {word}
          </Chip>
          {source !== 'user' && <Chip>{sourceLabel(server)}</Chip>}
        </>
      }
      description={<code>{showInvisible(target)}</code>}
      below={
        <>
          <ErrorText>{restart.error ?? signOut.error ?? (signIn === 'needed' ? undefined : error)}</ErrorText>
          <Tools {...server} />
        </>
      }
    >
      {signIn === 'needed' && (
        <SignInButton account={account} title={name}>
          Sign in
        </SignInButton>
      )}
      {signIn === 'done' && (
        <Button aria-label={`Sign out of ${name}`} aria-busy={signOut.pending} onClick={signOut.run}>
          Sign out
        </Button>
      )}
      <Button aria-label={`${verb} ${name}`} aria-busy={restart.pending} onClick={restart.run}>
        {verb}
      </Button>
      {source === 'user' && <EntryActions of={MCP_SERVER} name={name} settings={settings} />}
    </Row>
  )
}

function SwitchedOffRow({ name, settings }: { name: string; settings: Settings }) {
  const { enabled, disabled } = settings.mcp[name] ?? {}
  const switchOn = useAction(() => saveChangedFields(['mcp', name], { enabled, disabled }, {}))
  return (
    <Row title={name} chips={<Chip>Disabled</Chip>} error={switchOn.error}>
      <Button aria-label={`Enable ${name}`} onClick={switchOn.run}>
        Enable
      </Button>
      <EntryActions of={MCP_SERVER} name={name} settings={settings} />
    </Row>
  )
}

export function McpSection({ settings }: { settings: Settings }) {
  const { data, error } = useQuery('mcpServers', useProjectScope(), whenSetupChanges)
  if (!data) return <ErrorText>{error}</ErrorText>
  const off = Object.entries(settings.mcp).flatMap(([name, entry]) => (isSwitchedOff(entry) ? name : []))
  return (
    <>
      <Warnings items={data.problems} />
      <Group title="Servers" note="Each starts when an agent first needs it, and all agents share it.">
        {data.servers.length + off.length === 0 && (
          <EmptyRow>There are none yet. Those in a trusted project's .mcp.json show here too.</EmptyRow>
        )}
        {data.servers.map((server) => (
          <ServerRow key={server.name} server={server} settings={settings} />
        ))}
        {off.map((name) => (
          <SwitchedOffRow key={name} name={name} settings={settings} />
        ))}
        <ActionsRow>
          <AddEntry of={MCP_SERVER} settings={settings}>
            Add a server…
          </AddEntry>
        </ActionsRow>
      </Group>
    </>
  )
}
