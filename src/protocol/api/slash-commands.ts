import { z } from 'zod'
import { returns } from './endpoint'

/** Where a message is typed: in the window before a conversation has begun, in one that has, or in an editor over ACP. */
const place = z.enum(['new', 'conversation', 'editor'])
const project = z.string().min(1).optional()
export type CommandPlace = z.infer<typeof place>

export interface SlashCommand {
  /** Without the slash. */
  name: string
  description: string
  /** What may follow the name. */
  argument?: { hint: string; required?: boolean; multiline?: boolean; only?: string }
  places: CommandPlace[]
}

/** A command that stands for a message to the agent. */
export interface PromptCommandView extends Omit<SlashCommand, 'places'> {
  /** As for agents, or `skill` or `mcp`. */
  source: string
  plugin?: string
  file?: string
  warnings: string[]
}

export type ParsedMessage =
  | { kind: 'message' }
  | { kind: 'command'; name: string; argument: string }
  /** A lone `/name` that is no command in this place, and so probably a mistake. */
  | { kind: 'unknown'; name: string }

/** The engine knows which commands there are. A front end supplies a handler for each built-in one of its place, and sends any other as it was typed. */
export const slashCommandsApi = {
  /** In the order of a menu. Without a project, only the built-in ones. */
  slashCommands: returns<SlashCommand[]>('read')(z.object({ place, project })),
  parseMessage: returns<ParsedMessage>('read')(z.object({ place, text: z.string(), project })),
  promptCommands: returns<PromptCommandView[]>('read')(z.object({ project: z.string().min(1) })),
}
