import { Refusal } from '../../../../protocol/errors'
import type { ServerSpec } from '../../../config/plugins/server-specs'

const VARIABLE = /\{env:(\w+)\}|\$\{(\w+)(?::-([^}]*))?\}/g
const OPTION = /\$\{user_config\.([\w-]+)\}/g
/** Hiding shorter values would mangle ordinary text. */
const SHORTEST_SECRET = 8

/**
 * Fills in `{env:NAME}`, `${NAME}`, `${NAME:-default}` and a plugin's `${user_config.NAME}`. `secrets` are the values that
 * came from `env`, and the options that the plugin calls sensitive.
 */
export function expandVariables(spec: ServerSpec, env: NodeJS.ProcessEnv): { filled: ServerSpec; secrets: string[] } {
  const secrets: string[] = []
  // An editor has filled in its own.
  if (spec.source === 'editor') return { filled: spec, secrets }
  const fillVariables = (text: string) =>
    text.replace(VARIABLE, (_, ours: string | undefined, theirs: string, fallback: string | undefined) => {
      const name = ours ?? theirs
      const value = spec.given[name] ?? (env[name] || (fallback ?? env[name]))
      if (typeof value !== 'string') {
        const keys = spec.source === 'user' ? '' : ' (Provider keys go only to servers in your own config.)'
        throw new Refusal(`The variable ${name} is not set. Set it and start Offshoot again.${keys}`)
      }
      if (value === env[name] && value.length >= SHORTEST_SECRET && name !== 'HOME') secrets.push(value)
      return value
    })
  const fillOption = (name: string) => {
    const { value, sensitive } = spec.options?.[name] ?? {}
    if (value === undefined)
      throw new Refusal(
        `Its plugin needs a value for "${name}". Set pluginOptions.${spec.plugin}.${name} in config.json.`,
      )
    const filled = fillVariables(value)
    if (sensitive && filled.length >= SHORTEST_SECRET) secrets.push(filled)
    return filled
  }
  const fill = (text: string) =>
    text
      .split(OPTION)
      .map((part, index) => (index % 2 ? fillOption(part) : fillVariables(part)))
      .join('')
  const fillValues = (record: Record<string, string>) =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [name, fill(value)]))

  const { command, args, cwd, url, source } = spec
  // In a config.json, arguments are passed as they are.
  const program =
    source === 'user' || source === 'project'
      ? {}
      : { command: command && fill(command), args: args.map(fill), cwd: cwd && fill(cwd) }
  const filled = {
    ...spec,
    ...program,
    url: url && fill(url),
    env: fillValues(spec.env),
    headers: fillValues(spec.headers),
  }
  return { filled, secrets }
}
