import type { CommandPlace, ParsedMessage, PromptCommandView, SlashCommand } from '../../../protocol/api/slash-commands'
import type { UserMessage } from '../../../protocol/messages'

const WINDOW: CommandPlace[] = ['new', 'conversation']

const BUILT_IN: SlashCommand[] = [
  {
    name: 'agent',
    description: 'Switch this conversation’s agent',
    argument: { hint: 'name', required: true },
    places: WINDOW,
  },
  {
    name: 'model',
    description: 'Switch the model',
    argument: { hint: 'provider/model[:thinking]', required: true },
    places: WINDOW,
  },
  {
    name: 'supervise',
    description: 'Have the agent design, delegate and review',
    argument: { hint: '[on|off]' },
    places: WINDOW,
  },
  { name: 'workflow', description: 'Start a saved workflow', argument: { hint: '[name]' }, places: WINDOW },
  {
    name: 'subagents',
    description: 'List every subagent, live',
    argument: { hint: '[usage]', only: 'usage' },
    places: ['conversation'],
  },
  {
    name: 'fork',
    description: 'Branch off a new conversation from here',
    argument: { hint: '[note]', multiline: true },
    places: ['conversation'],
  },
  {
    name: 'compact',
    description: 'Sum up the history to free context',
    argument: { hint: '[what to keep]', multiline: true },
    places: ['conversation'],
  },
  { name: 'usage', description: 'Show tokens and cost', places: WINDOW },
  {
    name: 'budget',
    description: 'Set a new budget, and go on with paused work',
    argument: { hint: 'dollars, or a number and "tokens"; 0 is unlimited', required: true, multiline: true },
    places: ['editor'],
  },
]

/** What a command sends in place of the typed line. */
export type Expansion = Pick<UserMessage, 'text' | 'images' | 'pending'>

/** A command that stands for a message to the agent, such as a Markdown file, a skill or a server's prompt. */
export interface PromptCommand extends PromptCommandView {
  /** Other names, each of which works while no other command goes by it. */
  aliases?: string[]
  /** A `Refusal` leaves the typed text with the person. */
  expand(argument: string): Promise<Expansion>
}

/** Lists the commands of one origin. It is asked only when someone looks for a command. */
export type CommandSource = (project: string) => Promise<PromptCommand[]>

const TYPED = /^\/([\p{L}\p{N}_][\p{L}\p{N}_.:/-]*)(?:\s+(.*))?$/su

export class SlashCommands {
  /** Where names clash, the earlier source wins. */
  constructor(private readonly sources: CommandSource[]) {}

  /** One whose name is taken goes by `source:name`. */
  async prompts(project: string): Promise<PromptCommand[]> {
    const taken = new Set(BUILT_IN.map(({ name }) => name))
    const all = (await Promise.all(this.sources.map((list) => list(project)))).flat()
    return all.map((command) => {
      let { name } = command
      while (taken.has(name.toLowerCase())) name = `${command.source}:${name}`
      taken.add(name.toLowerCase())
      if (name === command.name) return command
      return { ...command, name, warnings: [...command.warnings, `/${command.name} is taken, so this is /${name}.`] }
    })
  }

  async in(place: CommandPlace, project?: string): Promise<SlashCommand[]> {
    const prompts = project ? await this.prompts(project) : []
    return [
      ...builtInAt(place),
      ...prompts.map(({ name, description, argument }) => ({ name, description, argument, places: [place] })),
    ]
  }

  /** Text such as `/etc/hosts is wrong` or `/tmp is full` is a message, not a command. */
  async parse(place: CommandPlace, message: string, project?: string): Promise<ParsedMessage> {
    const text = message.trim()
    const [, typed, argument = ''] = TYPED.exec(text) ?? []
    if (!typed) return { kind: 'message' }
    const name = typed.toLowerCase()
    const builtIn = builtInAt(place).find((known) => known.name === name)
    if (builtIn) {
      return argument && !takes(builtIn, text, argument) ? { kind: 'message' } : { kind: 'command', name, argument }
    }
    const prompt = project && (await this.find(project, name))
    if (prompt) return { kind: 'command', name: prompt.name, argument }
    return argument || /[/.]/.test(name) ? { kind: 'message' } : { kind: 'unknown', name }
  }

  /** Undefined unless the message calls a prompt command. */
  async expand(project: string, message: string): Promise<Expansion | undefined> {
    const [, typed, argument = ''] = TYPED.exec(message.trim()) ?? []
    return typed ? (await this.find(project, typed))?.expand(argument) : undefined
  }

  private async find(project: string, typed: string): Promise<PromptCommand | undefined> {
    const isMeant = (name: string) => name.toLowerCase() === typed.toLowerCase().replaceAll('/', ':')
    const all = await this.prompts(project)
    const byAlias = all.filter(({ aliases }) => aliases?.some(isMeant))
    return all.find(({ name }) => isMeant(name)) ?? (byAlias.length === 1 ? byAlias[0] : undefined)
  }
}

/** Words that a command has no use for make the text a message, as in `/usage page crashes`, or they would be lost. */
function takes({ argument }: SlashCommand, text: string, words: string): boolean {
  if (!argument) return false
  return argument.only ? words === argument.only : argument.multiline || !text.includes('\n')
}

function builtInAt(place: CommandPlace): SlashCommand[] {
  return BUILT_IN.filter(({ places }) => places.includes(place))
}
