import type { Served } from '../../../protocol/api/endpoint'
import type { slashCommandsApi } from '../../../protocol/api/slash-commands'
import { commandsIn, parseMessage } from '../../features/slash-commands/registry'

export function serveSlashCommands(): Served<typeof slashCommandsApi> {
  return {
    slashCommands: ({ place }) => commandsIn(place),
    parseMessage: ({ place, text }) => parseMessage(commandsIn(place), text),
  }
}
