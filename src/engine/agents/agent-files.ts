import { readdirSync, readFileSync, type Stats, statSync } from 'node:fs'
import { join, sep } from 'node:path'
import type { Agent } from '../../protocol/agents'
import { messageOf } from '../../protocol/errors'
import { type Definition, define, type Origin, unusable } from './definition'
import { readDocument } from './front-matter'

export interface AgentFile extends Origin {
  file: string
  size: number
  /** Changes whenever the content does. */
  stamp: string
}

export interface Folder extends Pick<Origin, 'source' | 'inProject'> {
  path: string
}

const MAX_FILE_BYTES = 512 * 1024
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
      const { source, inProject } = folder
      const stamp = `${stats.ino}:${stats.size}:${stats.ctimeMs}`
      files.push({ source, inProject, name: entry.slice(0, -extension.length), file: path, size: stats.size, stamp })
    }
    if (!stats?.isDirectory() || depth > MAX_DEPTH || entered.has(`${stats.dev}:${stats.ino}`)) return
    entered.add(`${stats.dev}:${stats.ino}`)
    for (const child of entriesOf(path)) visit(folder, path + sep + child, child, depth + 1)
  }
  for (const folder of folders) visit(folder, folder.path, '', 0)
  return files
}

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => !name.startsWith('.') && name !== 'node_modules')
      .sort()
  } catch {
    return []
  }
}

/** Never rejects. Undefined for a README. */
export async function readAgentFile(found: AgentFile, builtIns: readonly Agent[]): Promise<Definition | undefined> {
  if (found.size > MAX_FILE_BYTES) return unusable(found, `it is larger than ${MAX_FILE_BYTES / 1024} KB`)
  try {
    const text = readText(found.file)
    if (found.source === 'codex') return define(found, (await import('smol-toml')).parse(text), '', builtIns)
    const { values, body, warnings } = await readDocument(text)
    if (!values && /^readme\b/i.test(found.name)) return undefined
    const definition = define(found, values ?? {}, body, builtIns)
    definition.agent.warnings.push(...(values ? warnings : ['It has no front matter, so all of it is the prompt.']))
    return definition
  } catch (error) {
    return unusable(found, messageOf(error).split('\n', 1).join())
  }
}

function readText(file: string): string {
  let text = readFileSync(file, 'utf8')
  // Windows PowerShell writes UTF-16, whose byte order mark is not valid UTF-8.
  if (text.startsWith('\ufffd\ufffd')) text = readFileSync(file, 'utf16le')
  if (text.includes('\0')) throw new Error('it is not a text file')
  if (!text.trim()) throw new Error('it is empty')
  if (text.startsWith('\ufeff')) text = text.slice(1)
  return text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text
}
