import { Refusal } from '../../../../protocol/errors'
import { oneLine } from '../../../../protocol/text'
import type { CommandSource } from '../../slash-commands/registry'
import { wordsIn } from '../../slash-commands/template'
import { aliasOf, type Listing } from './listing'
import type { ServerPool } from './pool'
import { readBlock } from './tool'

type Prompt = Listing['prompts'][number]

/** Servers' prompts, named as their tools are. Only a server that was never seen is started for this. */
export function promptCommands(pool: ServerPool): CommandSource {
  return async (project) => {
    const servers = pool.in(project)
    await Promise.all(servers.filter((server) => server.isNew).map((server) => server.listing()))
    return servers.flatMap((server) =>
      server.known.prompts.map((prompt) => {
        const name = aliasOf(server.spec.name, prompt.name)
        const hint = oneLine(
          prompt.arguments.map(({ name, required }) => (required ? name : `[${name}]`)).join(' '),
          200,
        )
        return {
          name,
          aliases: [`${server.spec.name}:${prompt.name}`, prompt.name],
          description: oneLine(prompt.description, 300),
          argument: hint ? { hint, required: prompt.arguments.some(({ required }) => required) } : undefined,
          source: 'mcp',
          plugin: server.spec.plugin,
          warnings: [],
          async expand(argument) {
            const input = argumentsOf(prompt, argument)
            const missing = prompt.arguments.find(({ name, required }) => required && !input[name])
            if (missing) throw new Refusal(`Give a value for ${missing.name}: /${name} ${hint}`)
            const parts = (await server.prompt(prompt.name, input)).map(({ role, content }) => {
              const part = readBlock(content)
              return role === 'assistant' && typeof part === 'string' ? `Assistant: ${part}` : part
            })
            const texts = [...parts.filter((part) => typeof part === 'string'), hint ? '' : argument]
            const images = parts.filter((part) => typeof part !== 'string')
            return {
              text: texts.filter(Boolean).join('\n\n').toWellFormed() || `/${name}`,
              ...(images.length > 0 && { images }),
            }
          },
        }
      }),
    )
  }
}

/** A word for each, in order. The last takes all that is left. */
function argumentsOf(prompt: Prompt, typed: string): Record<string, string> {
  const words = wordsIn(typed)
  const last = prompt.arguments.length - 1
  if (last === 0 && words.length > 1) return { [prompt.arguments[0]?.name ?? '']: typed }
  const given = prompt.arguments.slice(0, words.length)
  return Object.fromEntries(
    given.map(({ name }, at) => [name, words.slice(at, at === last ? undefined : at + 1).join(' ')]),
  )
}
