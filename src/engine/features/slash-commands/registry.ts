import type { CommandPlace, ParsedMessage, SlashCommand } from '../../../protocol/api/slash-commands'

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
  { name: 'subagents', description: 'List every subagent, live', places: ['conversation'] },
  {
    name: 'fork',
    description: 'Branch off a new conversation from here',
    argument: { hint: '[note]' },
    places: ['conversation'],
  },
  { name: 'compact', description: 'Sum up the history to free context', places: ['conversation'] },
  { name: 'usage', description: 'Show tokens and cost', places: WINDOW },
  {
    name: 'budget',
    description: 'Set a new budget, and go on with paused work',
    argument: { hint: 'dollars, or a number and "tokens"; 0 is unlimited', required: true, multiline: true },
    places: ['editor'],
  },
]

export function commandsIn(place: CommandPlace): SlashCommand[] {
  return BUILT_IN.filter(({ places }) => places.includes(place))
}

/** Text such as `/etc/hosts is wrong` or `/tmp is full` is a message, not a command. */
export function parseMessage(commands: SlashCommand[], message: string): ParsedMessage {
  const text = message.trim()
  const [, typed, argument = ''] = /^\/([a-z]+)(?:\s+(.*))?$/is.exec(text) ?? []
  if (!typed) return { kind: 'message' }
  const name = typed.toLowerCase()
  const command = commands.find((known) => known.name === name)
  if (!command) return argument ? { kind: 'message' } : { kind: 'unknown', name }
  return text.includes('\n') && !command.argument?.multiline ? { kind: 'message' } : { kind: 'command', name, argument }
}
