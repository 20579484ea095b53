import { z } from 'zod'
import { returns } from './endpoint'

/** Where a message is typed: in the window before a conversation has begun, in one that has, or in an editor over ACP. */
const place = z.enum(['new', 'conversation', 'editor'])
export type CommandPlace = z.infer<typeof place>

export interface SlashCommand {
  /** Without the slash. */
  name: string
  description: string
  /** What may follow the name. */
  argument?: { hint: string; required?: boolean; multiline?: boolean }
  places: CommandPlace[]
}

export type ParsedMessage =
  | { kind: 'message' }
  | { kind: 'command'; name: string; argument: string }
  /** A lone `/name` that is no command in this place, and so probably a mistake. */
  | { kind: 'unknown'; name: string }

/** The engine knows which commands there are. A front end supplies a handler for each one of its place. */
export const slashCommandsApi = {
  /** In the order of a menu. */
  slashCommands: returns<SlashCommand[]>('read')(z.object({ place })),
  parseMessage: returns<ParsedMessage>('read')(z.object({ place, text: z.string() })),
}
