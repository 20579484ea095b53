import { basename } from 'node:path'
import type { Agent } from '../../../protocol/agents'
import { define } from './definition'
import { readDocument } from './front-matter'

const FILES = import.meta.glob<string>('../../../../resources/agents/*.md', {
  query: '?raw',
  import: 'default',
  eager: true,
})

/** Primary agents, then `general`, then the roles. */
export async function loadBuiltIns(): Promise<Agent[]> {
  const agents: Agent[] = []
  for (const [path, text] of Object.entries(FILES)) {
    const { values, body } = await readDocument(text.replaceAll('\r\n', '\n'))
    const { role, ...fields } = values ?? {}
    const { agent } = define({ source: 'built-in', inProject: false, name: basename(path, '.md') }, fields, body, [])
    agents.push({ ...agent, role: role === true })
  }
  const rank = (agent: Agent) => Number(agent.mode !== 'primary') + Number(agent.role)
  return agents.sort((a, b) => rank(a) - rank(b))
}
