import { intendedWord } from '../../../system/spelling'
import { wildcard } from '../../../system/wildcard'

/** Our tools, each with what other programs call it, in lower case and without `_` or `-`. */
const ALIASES: Record<string, string[]> = {
  read: ['readfile', 'notebookread'],
  write: ['writefile'],
  edit: ['multiedit', 'editfile', 'applypatch', 'patch'],
  ls: ['list'],
  find: ['glob'],
  grep: [],
  bash: ['shell', 'powershell'],
  fetch: ['webfetch'],
  skill: [],
  todo: ['todowrite'],
  history: [],
  ask_user: ['askuserquestion', 'question'],
  subagent: ['task', 'agent'],
  subagents: [],
  fork: [],
  workflow: [],
}

const plainName = (name: string) => name.toLowerCase().replace(/[-_]/g, '')
const OURS = new Map(
  Object.entries(ALIASES).flatMap(([tool, aliases]) => [plainName(tool), ...aliases].map((name) => [name, tool])),
)

/** Our name or pattern for a tool, or undefined if we have nothing like it. */
export function toolName(name: string): string | undefined {
  // Claude Code puts a plugin's name before its server's.
  const written = name.replace(/^mcp__plugin_[^_]+_(?!_)/, 'mcp__')
  if (/^mcp__(?!.*(?:__|\*))/.test(written)) return `${written}__*`
  if (written.startsWith('mcp__')) return written
  // OpenCode writes a server's tools as `server_*`.
  const server = /^(?!mcp_|ask_)([\w-]+)_\*$/.exec(written)?.[1]
  if (server) return `mcp__${server}__*`
  return written.includes('*') ? written : OURS.get(plainName(written))
}

/** What a rule can be about, beside a tool. */
const OTHER_SUBJECTS = ['external_directory', 'unsandboxed', 'network', 'machine']
export const RULE_SUBJECTS = [...Object.keys(ALIASES), ...OTHER_SUBJECTS]

/** The tool or other subject of a rule that an unknown name seems to be a typing mistake for. */
export function intendedTool(name: string): string | undefined {
  if (toolName(name) || OTHER_SUBJECTS.includes(name.toLowerCase())) return undefined
  const meant = intendedWord(name, [...OURS.keys(), ...OTHER_SUBJECTS])
  return meant && (OURS.get(meant) ?? meant)
}

/** Other programs have several editing tools. Where `edit` itself is named, it speaks for all of them. */
export function withoutEditAliases<T>(entries: T[], nameOf: (entry: T) => string): T[] {
  const isEdit = (entry: T) => plainName(nameOf(entry)) === 'edit'
  if (!entries.some(isEdit)) return entries
  return entries.filter((entry) => isEdit(entry) || toolName(nameOf(entry)) !== 'edit')
}

/** Whether a rule or grant under `name` speaks about `tool`. */
export function covers(name: string, tool: string): boolean {
  const [key, subject] = [(toolName(name) ?? name).toLowerCase(), tool.toLowerCase()]
  // Leaving the sandbox or this computer, or connecting out, takes a rule that says so: allowing `*` does not.
  if (['unsandboxed', 'network', 'machine'].includes(subject)) return key === subject
  return name === tool || wildcard(key, subject) || (key === 'edit' && subject === 'write')
}
