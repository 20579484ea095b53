import type { Served } from '../../../protocol/api/endpoint'
import type { slashCommandsApi } from '../../../protocol/api/slash-commands'
import { splitFiles } from '../../../protocol/attached-files'
import type { Image, UserMessage } from '../../../protocol/messages'
import type { Run } from '../../../protocol/runs'
import { mentionedPaths } from '../../../system/mentions'
import { personMessage } from '../../features/delegation/person-message'
import type { Core } from '../core'
import { existingProject, storedProject } from './projects'

export function serveSlashCommands({ commands }: Core): Served<typeof slashCommandsApi> {
  return {
    slashCommands: ({ place, project }) => commands.in(place, storedProject(project)),
    parseMessage: ({ place, text, project }) => commands.parse(place, text, storedProject(project)),
    promptCommands: async ({ project }) =>
      (await commands.prompts(existingProject(project))).map(({ expand, aliases, ...view }) => view),
  }
}

type Addressee = Pick<Run, 'project' | 'profile' | 'parent'> & Partial<Pick<Run, 'kind'>>

const MAX_MENTIONED_FILES = 20

/** What the person's own words name with `@`, other than agents. Those that exist are read before the message is. */
async function mentionedFiles({ agents }: Core['config'], project: string, text: string): Promise<string[]> {
  const paths = text.includes('@') ? mentionedPaths(splitFiles(text).words) : []
  if (!paths.length) return []
  const names = new Set((await agents.list(project)).map(({ name }) => name.toLowerCase()))
  return paths.filter((path) => !names.has(path.toLowerCase())).slice(0, MAX_MENTIONED_FILES)
}

const readsFiles = ({ kind, profile }: Addressee) => kind === 'subagent' && profile.tools.includes('read')

/** What the person typed, as the run is to get it: in a conversation, a command gives way to its text. */
export async function typedMessage(
  { config, commands }: Core,
  to: Addressee,
  text: string,
  images?: Image[],
): Promise<UserMessage> {
  const found = to.parent ? undefined : await commands.expand(to.project, text)
  const pending =
    !to.parent && config.imports.hooks(to.project).some(({ event }) => event === 'UserPromptSubmit') ? {} : undefined
  if (!found) {
    const message = await personMessage(config, to, text, images)
    // Files are read with the run's own tool, so one without our tools gets only their names.
    const files = to.parent && !readsFiles(to) ? [] : await mentionedFiles(config, to.project, text)
    return files.length ? { ...message, shown: text, pending: { files } } : { ...message, pending }
  }
  const expansion = config.redactAll(found)
  const allImages = expansion.images ? [...expansion.images, ...(images ?? [])] : images
  return {
    ...(await personMessage(config, to, expansion.text, allImages)),
    shown: text,
    pending: expansion.pending ?? pending,
  }
}
