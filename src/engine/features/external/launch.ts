import { resolve } from 'node:path'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { ExternalLaunch } from '../../../protocol/host'
import type { Settings } from '../../../protocol/settings'
import type { Config } from '../../config/config'
import { HostLost } from '../../runtime/hosts/host'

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

/** Words what a host's call to an agent rejected with. */
export function failureOf(config: Config, name: string, error: unknown): Refusal {
  const what = error instanceof HostLost ? `was lost. ${error.message}` : messageOf(error)
  return new Refusal(config.redact(`The external agent ${name} ${what}`))
}
