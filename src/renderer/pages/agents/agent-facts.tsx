import type { ReactNode } from 'react'
import type { Agent } from '../../../protocol/agents'
import { describeUse, sourceLabel } from '../../features/setup/words'
import { FileLink } from '../../ui/file-link'

function describeModel({ model, mode, external }: Agent): string {
  if (external) return 'Its own'
  return model ?? (mode === 'primary' ? 'The one you choose' : 'The default for subagents')
}

/** The settings of an agent, less those that it leaves unset. */
export function AgentFacts({ agent }: { agent: Agent }) {
  const { file, tools, withTools, withoutTools, skills } = agent
  const toolWishes = [
    tools && (tools.join(', ') || 'None'),
    withTools.length > 0 && `with ${withTools.join(', ')}`,
    withoutTools.length > 0 && `without ${withoutTools.join(', ')}`,
  ]
  const origin = { Source: sourceLabel(agent), File: file && <FileLink path={file} /> }
  const settings = {
    'Used as': describeUse(agent),
    Model: describeModel(agent),
    Thinking: agent.thinking,
    Temperature: agent.temperature?.toString(),
    'Top P': agent.topP?.toString(),
    'Step limit': agent.maxSteps?.toString(),
    'Tool list': toolWishes.filter(Boolean).join('; '),
    Skills: skills && (skills.join(', ') || 'None'),
    Machine: agent.machine,
    'Works in': agent.isolation && 'A git worktree of its own',
    Check: agent.check && <code>{agent.check}</code>,
    'Check tries': agent.checkTries?.toString(),
    'Escalates to': agent.escalate,
    Returns: agent.outputSchema && 'A structured result',
  }
  const facts: [string, ReactNode][] = Object.entries({ ...origin, ...(!agent.unusable && settings) })
  return (
    <dl className="grid grid-cols-[84px_minmax(0,1fr)] gap-x-3 gap-y-1.5 text-[13px]">
      {facts
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name} className="contents">
            <dt className="text-muted">{name}</dt>
            <dd className="wrap-anywhere">{value}</dd>
          </div>
        ))}
    </dl>
  )
}
