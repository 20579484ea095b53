import { basename, join, sep } from 'node:path'
import type { Agent } from '../../../protocol/agents'
import { messageOf } from '../../../protocol/errors'
import { isRecord, parseToml } from '../../../system/documents'
import { entriesOf, fingerprint, readText, statOf } from '../../../system/files'
import { type Definition, define, type Origin, unusable } from './definition'
import { fieldOf, readDocument } from './fields'

export interface AgentFile extends Origin {
  file: string
  size: number
  /** Changes whenever the content does. */
  stamp: string
}

export interface Folder extends Pick<Origin, 'source' | 'inProject' | 'plugin'> {
  /** A plugin may also name a single file. */
  path: string
}

const MAX_DEPTH = 8

const IMPORTS = [
  ['claude', '.claude/agents'],
  ['opencode', '.opencode/agent'],
  ['opencode', '.opencode/agents'],
  ['codex', '.codex/agents'],
] as const

export function userFolders(home: string, userHome: string): Folder[] {
  const imports = [
    ...IMPORTS,
    ['opencode', '.config/opencode/agent'],
    ['opencode', '.config/opencode/agents'],
    ['pi', '.pi/agent/subagents/presets'],
  ] as const
  return [
    { source: 'user', path: join(home, 'agents'), inProject: false },
    ...imports.map(([source, path]) => ({ source, path: join(userHome, path), inProject: false })),
  ]
}

export function projectFolders(project: string): Folder[] {
  const folders = [['project', '.offshoot/agents'], ...IMPORTS, ['pi', '.pi/subagents/presets']] as const
  return folders.map(([source, path]) => ({ source, path: join(project, path), inProject: true }))
}

/**
 * Follows links, and enters each folder once: that ends loops, and keeps a project that is the user's home from
 * doubling their agents. Synchronous, which for hundreds of small files is several times faster.
 */
export function findAgentFiles(folders: Folder[]): AgentFile[] {
  const files: AgentFile[] = []
  const entered = new Set<string>()
  const visit = (folder: Folder, path: string, entry: string, depth: number) => {
    const stats = statOf(path)
    const extension = folder.source === 'codex' ? '.toml' : '.md'
    if (stats?.isFile() && entry.toLowerCase().endsWith(extension)) {
      const { source, inProject, plugin } = folder
      const name = entry.slice(0, -extension.length)
      files.push({ source, inProject, plugin, name, file: path, size: stats.size, stamp: fingerprint(stats) })
    }
    if (!stats?.isDirectory() || depth > MAX_DEPTH || entered.has(`${stats.dev}:${stats.ino}`)) return
    entered.add(`${stats.dev}:${stats.ino}`)
    for (const child of entriesOf(path)) visit(folder, path + sep + child, child, depth + 1)
  }
  for (const folder of folders) visit(folder, folder.path, basename(folder.path), 0)
  return files
}

/** Never rejects. Undefined for a README. */
export async function readAgentFile(found: AgentFile, builtIns: readonly Agent[]): Promise<Definition | undefined> {
  try {
    const text = readText(found.file, found.size)
    if (found.source === 'codex') return define(found, await parseToml(text), '', builtIns)
    const { values, body, warnings, misplaced } = await readDocument(text)
    if ((!values || misplaced) && /^readme\b/i.test(found.name)) return undefined
    const definition = define(found, values ?? {}, body, builtIns)
    definition.agent.warnings.push(...(values ? warnings : ['It has no front matter, so all of it is the prompt.']))
    return definition
  } catch (error) {
    return unusable(found, messageOf(error).split('\n', 1).join())
  }
}

const BUILT_IN_FILES = import.meta.glob<string>('../../../../resources/agents/*.md', {
  query: '?raw',
  import: 'default',
  eager: true,
})

/** Primary agents, then `general`, then the roles. */
export async function loadBuiltIns(): Promise<Agent[]> {
  const agents: Agent[] = []
  for (const [path, text] of Object.entries(BUILT_IN_FILES)) {
    const { values, body } = await readDocument(text.replaceAll('\r\n', '\n'))
    const { role, ...fields } = values ?? {}
    const { agent } = define({ source: 'built-in', inProject: false, name: basename(path, '.md') }, fields, body, [])
    agents.push({ ...agent, role: role === true })
  }
  const rank = (agent: Agent) => Number(agent.mode !== 'primary') + Number(agent.role)
  return agents.sort((a, b) => rank(a) - rank(b))
}

type Block = Record<string, unknown>

/** Reads the `agent` block in force. An entry counts as the user's only if it is exactly as in the user's own block. */
export function configDefinitions(inForce: Block, usersOwn: Block, builtIns: readonly Agent[]): Definition[] {
  const own = valuesByName(usersOwn)
  return [...new Map([...own, ...valuesByName(inForce)])].map(([name, values]) => {
    const inProject = JSON.stringify(values) !== JSON.stringify(own.get(name))
    const origin = { source: inProject ? 'project' : 'user', inProject, name }
    return isRecord(values)
      ? define(origin, { ...values, name }, '', builtIns)
      : unusable(origin, 'it is not an object')
  })
}

/** Neoism nests its definitions under a second `agent` key. An agent that is named `agent` has fields there instead. */
export function configEntries(block: Block): { path: string[]; name: string; values: unknown }[] {
  const under = (above: string[], entries: Block) =>
    Object.entries(entries).map(([name, values]) => ({ path: [...above, name], name, values }))
  const { agent: inner, ...rest } = block
  return isRecord(inner) && holdsDefinitions(inner)
    ? [...under(['agent'], inner), ...under([], rest)]
    : under([], block)
}

function holdsDefinitions(inner: Block): boolean {
  const [keys, values] = [Object.keys(inner), Object.values(inner)]
  return keys.some(fieldOf) ? values.every(isRecord) && !keys.every(fieldOf) : values.some(isRecord)
}

function valuesByName(block: Block): Map<string, unknown> {
  return new Map(configEntries(block).map(({ name, values }) => [name, values]))
}
