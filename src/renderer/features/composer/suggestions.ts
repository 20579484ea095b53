import type { SlashCommand } from '../../../protocol/api/slash-commands'

export interface Named {
  name: string
  description: string
}

/** The window's side of a command that the engine lists. */
export interface CommandHandler {
  /** The arguments on offer. */
  choices?: Named[]
  /** Throws if the argument is wrong, which leaves the text in the box. */
  run(argument: string): unknown
}

export type CommandHandlers = Record<string, CommandHandler>

export interface Suggestion extends Named {
  kind?: 'agent' | 'file'
  hint?: string | undefined
  /** The whole text once it is accepted. */
  text: string
  caret: number
  /** Accepting it with Enter also sends it. */
  complete: boolean
}

const MAX_SUGGESTIONS = 50
const MAX_AGENTS_AMONG_FILES = 6

/** Those whose names hold `typed`, an exact match first and then those that begin with it. */
function matching<T extends Named>(all: T[], typed: string): T[] {
  const wanted = typed.toLowerCase()
  const closeness = ({ name }: Named) =>
    Number(name.toLowerCase() === wanted) + Number(name.toLowerCase().startsWith(wanted))
  return all
    .filter(({ name }) => name.toLowerCase().includes(wanted))
    .sort((a, b) => closeness(b) - closeness(a))
    .slice(0, MAX_SUGGESTIONS)
}

/** What follows the `@` of the mention that ends at the caret. */
export function mentionAt(text: string, caret: number): string | undefined {
  return /(?:^|[\s(])@(\S{0,200})$/.exec(text.slice(Math.max(0, caret - 202), caret))?.[1]
}

export interface Offer {
  commands: SlashCommand[]
  handlers: CommandHandlers
  agents: Named[]
  /** Paths that match the mention. */
  files: string[]
}

/** Completes a command, its argument, or the mention that ends at the caret. */
export function suggest(text: string, caret: number, { commands, handlers, agents, files }: Offer): Suggestion[] {
  const whole = (replacement: string) => ({ text: replacement, caret: replacement.length })
  const [, name, argument] = /^\/([^\s/]*)(?: +(\S*))?$/.exec(text) ?? []
  if (name !== undefined && argument === undefined) {
    const fitting = commands.filter((command) => `:${command.name}`.toLowerCase().includes(`:${name.toLowerCase()}`))
    return matching(fitting, name).map(({ name, argument, description }) => ({
      name: `/${name}`,
      hint: argument?.hint,
      description,
      ...whole(`/${name} `),
      complete: !argument?.required,
    }))
  }
  const choices = name && handlers[name.toLowerCase()]?.choices
  if (choices && argument !== undefined)
    return matching(choices, argument).map((choice) => ({
      ...choice,
      ...whole(`/${name} ${choice.name}`),
      complete: true,
    }))

  const typed = mentionAt(text, caret)
  // A name that is already whole needs no menu, so Enter sends.
  if (typed === undefined || agents.some((agent) => agent.name === typed) || files.includes(typed)) return []
  const before = text.slice(0, caret - typed.length)
  const insert = (word: string) => ({
    text: `${before}${word} ${text.slice(caret)}`,
    caret: before.length + word.length + 1,
    complete: false,
  })
  return [
    ...matching(agents, typed)
      .slice(0, files.length > 0 ? MAX_AGENTS_AMONG_FILES : undefined)
      .map(({ name, description }): Suggestion => ({ kind: 'agent', name: `@${name}`, description, ...insert(name) })),
    ...files.map((path): Suggestion => {
      const cut = path.lastIndexOf('/') + 1
      const word = /\s/.test(path) ? `"${path}"` : path
      return { kind: 'file', name: path.slice(cut), description: path.slice(0, cut), ...insert(word) }
    }),
  ]
}
