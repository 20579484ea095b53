import type { Agent } from '../../../protocol/agents'
import type { AgentAccess } from '../../../protocol/api/extensions'
import { type Action, MODE_TEXTS } from '../../../protocol/permissions'
import { showInvisible } from '../../../protocol/text'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { useProjectScope } from '../../state/navigation'
import { Chip } from '../../ui/chip'
import { EmptyRow, Group, Row } from '../../ui/rows'

const VERDICTS = {
  allow: { tone: 'accent', word: 'Allowed' },
  ask: { tone: 'warn', word: 'Asks' },
  deny: { tone: 'danger', word: 'Denied' },
} as const

function Verdict({ action }: { action: Action | null }) {
  return action ? <Chip tone={VERDICTS[action].tone}>{VERDICTS[action].word}</Chip> : <Chip>Otherwise by the mode</Chip>
}

function RuledTool({ name, action, rules }: AgentAccess['tools'][number]) {
  return (
    <li className="px-4 py-2.5 text-sm">
      <div className="flex items-center justify-between gap-3">
        <code className="wrap-anywhere font-semibold">{name}</code>
        <Verdict action={action} />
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
export function AgentTools({ agent }: { agent: Agent }) {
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
