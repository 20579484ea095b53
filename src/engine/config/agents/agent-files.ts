import { basename, join, sep } from 'node:path'
import type { Agent } from '../../../protocol/agents'
import { messageOf } from '../../../protocol/errors'
import { parseToml } from '../../../system/documents'
import { entriesOf, fingerprint, readText, statOf } from '../../../system/files'
import { type Definition, define, type Origin, unusable } from './definition'
import { readDocument } from './front-matter'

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
