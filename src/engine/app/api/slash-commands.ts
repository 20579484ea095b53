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

const MAX_MENTIONED_FILES = 20

/** What the person's own words name with `@`, other than agents. Those that exist are read before the message is. */
async function mentionedFiles({ agents }: Core['config'], project: string, text: string): Promise<string[]> {
  const paths = text.includes('@') ? mentionedPaths(splitFiles(text).words) : []
  if (!paths.length) return []
  const names = new Set((await agents.list(project)).map(({ name }) => name.toLowerCase()))
  return paths.filter((path) => !names.has(path.toLowerCase())).slice(0, MAX_MENTIONED_FILES)
}

/** What the person typed, as the run is to get it: in a conversation, a command gives way to its text. */
export async function typedMessage(
  { config, commands }: Core,
  to: Pick<Run, 'project' | 'profile' | 'parent'>,
  text: string,
  images?: Image[],
  /** Attempts start at once, and read for themselves the files that it names. */
  forAttempts = false,
): Promise<UserMessage> {
  const found = to.parent ? undefined : await commands.expand(to.project, text)
  const pending =
    !to.parent && config.imports.hooks(to.project).some(({ event }) => event === 'UserPromptSubmit') ? {} : undefined
  if (!found) {
    const message = await personMessage(config, to, text, images)
    const files = to.parent || forAttempts ? [] : await mentionedFiles(config, to.project, text)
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
