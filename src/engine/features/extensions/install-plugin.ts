import { execFile } from 'node:child_process'
import { existsSync, renameSync } from 'node:fs'
import { cp, lstat, mkdir, mkdtemp, readlink, realpath, rm, writeFile } from 'node:fs/promises'
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path'
import { promisify } from 'node:util'
import type { Installation } from '../../../protocol/api/extensions'
import { messageOf, Refusal } from '../../../protocol/errors'
import { oneLine } from '../../../protocol/text'
import { statOf } from '../../../system/files'
import { isWithin } from '../../../system/paths'
import type { Config } from '../../config/config'
import { DELEGATION, MANIFEST, MARKETPLACE, type Plugin, pluginsAt } from '../../config/plugins/plugin'

const CLONE_MS = 120_000
const MAX_FILES = 20_000
const MAX_BYTES = 200_000_000
const GIT_URL = /^(?:(?:https?|ssh|git|file):\/\/|\w[\w.-]*@\w[\w.-]*:)\S+$/

interface Order {
  source: string
  only?: string[]
  replace: boolean
}

export async function installPlugin(
  config: Config,
  signal: AbortSignal,
  { source, only, replace }: Order,
): Promise<Installation> {
  return withStage(config, async (stage) => {
    const folder = GIT_URL.test(source) ? await clone(config, signal, source, stage) : await localFolder(config, source)
    const skipped: string[] = []
    const plugins = choose(pluginsAt(folder, skipped), only, skipped)
    if (only) skipped.length = 0
    const names = plugins.map(({ name }) => name)
    const taken = names.filter((name) => existsSync(placeOf(config, name)))
    if (taken.length && !replace) throw new Refusal(`Already installed: ${taken.join(', ')}. Remove or replace it.`)

    for (const plugin of plugins) await copy(plugin, folder, join(stage, 'new', plugin.name), skipped)
    await mkdir(join(stage, 'old'))
    moveAll([
      ...taken.map((name): Move => [placeOf(config, name), join(stage, 'old', name)]),
      ...names.map((name): Move => [join(stage, 'new', name), placeOf(config, name)]),
    ])
    return { installed: names, skipped }
  })
}

/** A plugin that is a link loses only the link. */
export function removePlugin(config: Config, name: string): Promise<void> {
  if (name === DELEGATION) throw new Refusal(`"${name}" is built in. Switch it off for an agent instead.`)
  const plugin = config.sources.plugins().find((plugin) => plugin.name === name)
  if (!plugin) throw new Refusal(`You have no plugin "${name}". One that belongs to a project is removed there.`)
  if (!isRemovable(config, plugin))
    throw new Refusal(`"${name}" is part of a marketplace. Delete it there: ${plugin.root}`)
  return withStage(config, async (stage) => renameSync(plugin.root, join(stage, 'old')))
}

export function isRemovable({ home }: Config, { root }: Plugin): boolean {
  return dirname(root) === join(home, 'plugins') && pluginsAt(root, []).length === 1
}

function placeOf(config: Config, name: string): string {
  const installed = config.sources.plugins().find((plugin) => plugin.name === name && isRemovable(config, plugin))
  return installed?.root ?? join(config.home, 'plugins', name)
}

/** A hidden folder beside the plugins, so that one appears or goes by a single rename. */
async function withStage<T>({ home }: Config, work: (stage: string) => Promise<T>): Promise<T> {
  await mkdir(join(home, 'plugins'), { recursive: true })
  const stage = await realpath(await mkdtemp(join(home, 'plugins', '.stage-')))
  try {
    return await work(stage)
  } finally {
    await rm(stage, { recursive: true, force: true })
  }
}

function localFolder({ userHome }: Config, source: string): Promise<string> {
  const path = source.replace(/^~(?=$|[/\\])/, () => userHome)
  if (isAbsolute(path) && statOf(path)?.isDirectory()) return realpath(path)
  throw new Refusal(
    `${oneLine(source, 200)} is neither the full path of a folder nor a git URL such as https://host/name.git.`,
  )
}

async function clone(config: Config, signal: AbortSignal, source: string, stage: string): Promise<string> {
  const [url = '', branch] = source.split('#')
  // A plugin with no manifest is named after its folder.
  const folder = join(stage, 'clone', /([\w-][\w.-]*?)(?:\.git)?\/*$/.exec(url)?.[1] ?? 'plugin')
  const options = [
    '--quiet',
    '--depth=1',
    '--template=',
    '--no-recurse-submodules',
    ...(branch ? [`--branch=${branch}`] : []),
  ]
  const env = await config.commandEnvironment({
    GIT_TERMINAL_PROMPT: '0',
    GIT_ALLOW_PROTOCOL: 'https:http:ssh:git:file',
  })
  try {
    const args = ['-c', `core.hooksPath=${join(stage, 'no-hooks')}`, 'clone', ...options, '--', url, folder]
    await promisify(execFile)('git', args, { cwd: stage, env, timeout: CLONE_MS, signal: signal })
    return folder
  } catch (error) {
    const { code, killed, stderr } = error as { code?: unknown; killed?: boolean; stderr?: string }
    if (code === 'ENOENT') throw new Refusal('git was not found. Install it, or install the plugin from a folder.')
    const cause = killed ? `it took over ${CLONE_MS / 1000} seconds` : oneLine(stderr || messageOf(error), 500)
    throw new Refusal(`The repository could not be fetched: ${cause.replace(/\/\/[^/@\s]+@/g, '//')}`)
  }
}

function choose(found: Plugin[], only: string[] | undefined, skipped: string[]): Plugin[] {
  const brings = ({ agents, commands, skills, workflows, hooks, servers }: Plugin) =>
    agents.length + commands.length + skills.length + workflows.length + hooks.length + servers.size
  const plugins = new Map<string, Plugin>()
  for (const plugin of found) {
    const key = plugin.name.toLowerCase()
    if (key === DELEGATION || plugins.has(key)) skipped.push(`The name "${plugin.name}" is taken by another plugin.`)
    else if (brings(plugin)) plugins.set(key, plugin)
    else
      skipped.push(
        [
          `"${plugin.name}" has no agents/, commands/, skills/, workflows/, hooks/ or .mcp.json.`,
          ...plugin.warnings,
        ].join(' '),
      )
  }
  if (!plugins.size) throw new Refusal(['There is nothing to install.', ...skipped.slice(0, 5)].join(' '))
  const pick = (name: string) => {
    const plugin = plugins.get(name.toLowerCase())
    if (plugin) return plugin
    throw new Refusal(`It has no plugin "${name}". Choose from: ${oneLine([...plugins.keys()].join(', '), 600)}`)
  }
  return only ? [...new Set(only.map(pick))] : [...plugins.values()]
}

/** Links that lead out of the plugin are left behind: they could pass off any file of the user's as a skill. */
async function copy(plugin: Plugin, source: string, target: string, skipped: string[]): Promise<void> {
  const root = await realpath(plugin.root)
  if (!isWithin(source, root)) throw new Refusal(`"${plugin.name}" is a link to a folder outside the repository.`)
  if (isWithin(root, target)) throw new Refusal(`${root} holds Offshoot's own folder. Name the plugin's folder itself.`)
  let [files, bytes] = [0, 0]
  const filter = async (path: string) => {
    if (basename(path) === '.git' || path === join(root, MARKETPLACE)) return false
    const stats = await lstat(path)
    bytes += stats.size
    if (++files > MAX_FILES || bytes > MAX_BYTES) {
      throw new Refusal(
        `"${plugin.name}" has over ${MAX_FILES} files or ${MAX_BYTES / 1e6} MB. Link to it from plugins/ instead.`,
      )
    }
    if (!stats.isSymbolicLink()) return stats.isFile() || stats.isDirectory()
    if (await staysInside(root, path)) return true
    skipped.push(`The link ${oneLine(relative(root, path), 200)} leads out of "${plugin.name}", and was left out.`)
    return false
  }
  await cp(root, target, { recursive: true, verbatimSymlinks: true, filter })
  // What a marketplace says of a plugin has to travel with it.
  if (plugin.listed) {
    await mkdir(dirname(join(target, MANIFEST)), { recursive: true })
    await rm(join(target, MANIFEST), { force: true })
    await writeFile(join(target, MANIFEST), `${JSON.stringify(plugin.manifest, null, 2)}\n`)
  }
}

async function staysInside(root: string, link: string): Promise<boolean> {
  const [written, real] = await Promise.all([readlink(link), realpath(link).catch(() => '')])
  // One that goes out and comes back in by the folder's name would lead elsewhere from the copy.
  const direct = relative(dirname(link), resolve(dirname(link), written)) === join(written).replace(/[/\\]$/, '')
  return direct && isWithin(root, real)
}

type Move = [from: string, to: string]

/** All or none. */
function moveAll([move, ...rest]: Move[]): void {
  if (!move) return
  renameSync(move[0], move[1])
  try {
    moveAll(rest)
  } catch (error) {
    renameSync(move[1], move[0])
    throw error
  }
}
