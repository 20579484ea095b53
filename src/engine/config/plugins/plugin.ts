import { basename, dirname, join, resolve } from 'node:path'
import { oneLine } from '../../../protocol/text'
import { isRecord, readJsonObject } from '../../../system/documents'
import { entriesOf, safeName, statOf } from '../../../system/files'
import { isWithin } from '../../../system/paths'
import { type Hook, readHooks } from '../hooks/definitions'
import { readServerEntries, type ServerEntry } from './server-specs'

export const MANIFEST = '.claude-plugin/plugin.json'
export const MARKETPLACE = '.claude-plugin/marketplace.json'
/** The built-in plugin, which is the tools for delegating. */
export const DELEGATION = 'delegation'

export interface Plugin {
  /** Safe as the name of a folder. */
  name: string
  description: string
  version?: string
  root: string
  /** Its manifest, laid over its entry in a marketplace. */
  manifest: Record<string, unknown>
  /** It was found through a marketplace. */
  listed: boolean
  /** Files and folders, all inside `root`. */
  agents: string[]
  commands: string[]
  skills: string[]
  workflows: string[]
  servers: Map<string, ServerEntry>
  hooks: Hook[]
  warnings: string[]
}

/** What is installed in a `plugins/` folder. */
export function pluginsUnder(folder: string): Plugin[] {
  if (!statOf(folder)) return []
  const roots = entriesOf(folder).map((entry) => join(folder, entry))
  return roots.flatMap((root) => (statOf(root)?.isDirectory() ? pluginsAt(root, []) : []))
}

/** The plugin that a folder is, or those that it lists as a marketplace. Entries that are left out add to `skipped`. */
export function pluginsAt(folder: string, skipped: string[]): Plugin[] {
  const marketplace = readJsonObject(join(folder, MARKETPLACE), skipped)
  if (!Array.isArray(marketplace?.plugins)) return [readPlugin(folder)]
  const base = String(Object(marketplace.metadata).pluginRoot ?? '.')
  const listed = marketplace.plugins.filter(isRecord).flatMap(({ source, ...entry }) => {
    const places = typeof source === 'string' ? [resolve(folder, base, source), resolve(folder, source)] : []
    const root = places.find((place) => isWithin(folder, place) && statOf(place)?.isDirectory())
    if (root) return readPlugin(root, entry)
    skipped.push(`"${oneLine(String(entry.name), 100)}" is not in this repository. Install it from its own address.`)
    return []
  })
  // Many a plugin lists itself, by its public address.
  return listed.length || !statOf(join(folder, MANIFEST)) ? listed : [readPlugin(folder)]
}

function readPlugin(root: string, entry?: Record<string, unknown>): Plugin {
  const warnings: string[] = []
  const own = readJsonObject(join(root, MANIFEST), warnings) ?? readJsonObject(join(root, 'plugin.json'), warnings)
  const manifest = { ...entry, ...own }
  const text = (field: string) => (typeof manifest[field] === 'string' ? oneLine(manifest[field], 500) : undefined)

  const inside = (written: string) => {
    const path = resolve(root, written.replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, '.'))
    if (isWithin(root, path) && statOf(path)) return [path]
    warnings.push(`The manifest names ${oneLine(written, 200)}, which is not in the plugin.`)
    return []
  }
  const named = (field: string) =>
    [manifest[field]].flat().flatMap((path) => (typeof path === 'string' ? inside(path) : []))
  const paths = (field: string) => (manifest[field] ? named(field) : [join(root, field)].filter(statOf))

  const files = new Set([join(root, '.mcp.json'), ...named('mcpServers')])
  const servers = new Map([
    ...[...files].flatMap((file) => [...readServerEntries(readJsonObject(file, warnings) ?? {}, file, warnings)]),
    ...[manifest.mcpServers]
      .flat()
      .flatMap((block) => (isRecord(block) ? [...readServerEntries(block, 'plugin.json', warnings)] : [])),
  ])
  const hookFiles = new Set([join(root, 'hooks/hooks.json'), ...named('hooks')])
  const hooks = [
    ...[...hookFiles].map((file) => ({ file, block: readJsonObject(file, warnings) })),
    ...[manifest.hooks].flat().map((block) => ({ file: 'plugin.json', block })),
  ].flatMap(({ file, block }) => (isRecord(block) ? readHooks(block.hooks ?? block, file, warnings) : []))
  const skills = paths('skills')
  return {
    name: safeName(text('name') ?? '') || safeName(basename(root)) || 'plugin',
    description: text('description') ?? '',
    version: text('version'),
    root,
    manifest,
    listed: !!entry,
    agents: paths('agents'),
    commands: paths('commands'),
    // A lone skill is a plugin too.
    skills: skills.length || !statOf(join(root, 'SKILL.md')) ? skills.map(asFolder) : [root],
    workflows: paths('workflows'),
    servers,
    hooks,
    warnings,
  }
}

function asFolder(path: string): string {
  return statOf(path)?.isFile() ? dirname(path) : path
}
