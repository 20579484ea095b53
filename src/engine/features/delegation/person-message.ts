import type { Image, UserMessage } from '../../../protocol/messages'
import type { Run } from '../../../protocol/runs'
import type { Config } from '../../config/config'
import { fitAttachments } from '../../runtime/images'
import { fromApp, introduced } from '../../runtime/notices'
import { delegableAgents } from './subagent'

const TO_A_CHILD = 'This message is from the person, who is watching your work, and not from your caller:'

async function mentionedAgents(config: Config, project: string, text: string): Promise<string[]> {
  if (!text.includes('@')) return []
  const isMentioned = (name: string) =>
    text
      .toLowerCase()
      .split(`@${name.toLowerCase()}`)
      .some(
        (after, index, parts) =>
          index > 0 && /(^|[\s(])$/.test(parts[index - 1] ?? '') && !/^([\w/-]|[.:]\w)/.test(after),
      )
  return (await delegableAgents(config, project)).map(({ name }) => name).filter(isMentioned)
}

/** The person's words as a run gets them. A conversation is also told to delegate to each agent that they name with `@`. */
export async function personMessage(
  config: Config,
  to: Pick<Run, 'project' | 'profile' | 'parent'>,
  text: string,
  attached?: Image[],
): Promise<UserMessage> {
  const images = attached && (await fitAttachments(attached))
  if (to.parent) return { ...introduced('person', TO_A_CHILD, text), images }
  const message: UserMessage = { role: 'user', source: 'person', text, images }
  const agents = to.profile.tools.includes('subagent') ? await mentionedAgents(config, to.project, text) : []
  if (!agents.length) return message
  const options = `The person wants this handed to ${agents.map((name) => `agent "${name}"`).join(' and ')}. Call subagent with that agent and a full brief.`
  return { ...message, text: `${text}\n\n${fromApp(options)}`, shown: text }
}
