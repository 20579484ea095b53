import { resolve } from 'node:path'
import type { Agent } from '../../../protocol/agents'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { ExternalLaunch } from '../../../protocol/host'
import type { Settings } from '../../../protocol/settings'
import type { Config } from '../../config/config'

/** The entries under `acp`, as agents. One that cannot be started is hidden, and its warning says why. */
export function externalAgents(config: Config, project?: string): Promise<Agent[]> {
  const entries = Object.entries(config.settings(project).acp)
  return Promise.all(
    entries.map(async ([name, { description }]): Promise<Agent> => {
      const warnings = await launchOf(config, name, project).then(
        () => [],
        (error) => [messageOf(error)],
      )
      return {
        name,
        description: description ?? 'An external agent, with its own tools and model.',
        mode: 'subagent',
        source: 'acp',
        external: true,
        prompt: '',
        tools: [],
        withoutTools: [],
        withTools: [],
        permission: {},
        readOnly: false,
        role: false,
        hidden: warnings.length > 0,
        ...(warnings.length > 0 && { unusable: true }),
        warnings,
      }
    }),
  )
}

type Entry = Settings['acp'][string]

/** Where an entry's program is, or null. A command with a slash is a path, from the project or from `~`. */
export async function findProgram(
  config: Config,
  { command, env: own }: Pick<Entry, 'command'> & Partial<Entry>,
  project?: string,
): Promise<string | null> {
  const [{ default: which }, env] = await Promise.all([import('which'), config.commandEnvironment()])
  const written = config.expand(command).replace(/^~(?=[/\\])/, () => env.HOME ?? env.USERPROFILE ?? '~')
  const path = own?.PATH === undefined ? (env.PATH ?? env.Path) : config.expand(own.PATH)
  const found = await which(/[/\\]/.test(written) ? resolve(project ?? '', written) : written, { path, nothrow: true })
  return found && resolve(found)
}

/** How to start a configured agent. Refuses if it cannot be. */
export async function launchOf(config: Config, name: string, project?: string): Promise<Omit<ExternalLaunch, 'cwd'>> {
  const { acp, idleTimeoutSeconds } = config.settings(project)
  const entry = Object.hasOwn(acp, name) ? acp[name] : undefined
  if (!entry) throw new Refusal(`There is no external agent "${name}". Add it under "acp" in config.json.`)
  const file = await findProgram(config, entry, project)
  if (!file) {
    throw new Refusal(
      `The program "${entry.command}" of the external agent ${name} was not found. Install it, or give its full path as acp.${name}.command.`,
    )
  }
  const own = Object.entries(entry.env).map(([variable, value]) => [variable, config.expand(value)])
  const env = await config.commandEnvironment({ ...Object.fromEntries(own), OFFSHOOT_SUBAGENT: '1' })
  return { file, args: entry.args.map((arg) => config.expand(arg)), env, idleMs: idleTimeoutSeconds * 1000 }
}
