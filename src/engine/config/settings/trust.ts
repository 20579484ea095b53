import { join } from 'node:path'
import { z } from 'zod'
import { oneLine, plural, showInvisible } from '../../../protocol/text'
import { readJsonObject } from '../../../system/documents'
import { entriesOf, statOf } from '../../../system/files'
import { RecordFile, type WatchedFiles } from '../../../system/watched-files'
import { pluginsUnder } from '../plugins/plugin'
import { readServerEntries, type ServerEntry, targetOf } from '../plugins/server-specs'
import { readConfig } from './config-parse'

const FOLDERS = [
  '.offshoot/agents',
  '.offshoot/commands',
  '.offshoot/skills',
  '.offshoot/plugins',
  '.offshoot/workflows',
  '.claude/agents',
  '.claude/commands',
  '.claude/skills',
  '.opencode/command',
  '.opencode/commands',
  '.opencode/agent',
  '.opencode/agents',
  '.codex/agents',
  '.pi/subagents/presets',
]
export const PROJECT_CONFIG = '.offshoot/config.json'

/** The person's decisions, by the real path of each project. */
export class TrustDecisions {
  private readonly stored: RecordFile<boolean>
  private readonly untilExit = new Map<string, boolean>()

  constructor(files: WatchedFiles, home: string) {
    this.stored = new RecordFile(files, join(home, 'trust.json'), z.boolean())
  }

  get(project: string): boolean | undefined {
    return this.untilExit.get(project) ?? this.stored.entries.get(project)
  }

  set(project: string, trusted: boolean, remember: boolean): void {
    if (remember) {
      this.stored.set(project, trusted)
      this.untilExit.delete(project)
    } else this.untilExit.set(project, trusted)
  }
}

/** What trusting the project would load, a line each. `ownConfig` is false if its `.offshoot` is the user's own. */
export function trustItems(project: string, ownConfig: boolean): string[] {
  const folders = FOLDERS.filter((folder) => ownConfig || !folder.startsWith('.offshoot')).flatMap((folder) => {
    const names = entriesOf(join(project, folder))
    return names.length ? [`${folder}/: ${summary(names)}`] : []
  })
  const lines = [...(ownConfig ? configItems(project) : []), ...folders, ...serverItems(project, ownConfig)]
  return lines.map((line) => showInvisible(line.replaceAll('\n', '\\n')))
}

function serverItems(project: string, ownConfig: boolean): string[] {
  const file = join(project, '.mcp.json')
  const plugins = ownConfig ? pluginsUnder(join(project, '.offshoot/plugins')) : []
  const servers = [
    readServerEntries(readJsonObject(file, []) ?? {}, file, []),
    ...plugins.map((plugin) => plugin.servers),
  ]
  const listing = statOf(file)?.isFile() ? ['.mcp.json: MCP servers'] : []
  return [...listing, ...servers.flatMap((entries) => [...entries].map(serverLine))]
}

function serverLine([name, server]: [string, ServerEntry]): string {
  return `MCP server ${name}: ${targetOf(server)}`
}

function configItems(project: string): string[] {
  const { config, problems } = readConfig(join(project, PROJECT_CONFIG))
  if (!config) return problems.length ? [`${PROJECT_CONFIG}: has ${plural(problems.length, 'problem')}`] : []
  const { mcp, acp, worktree } = config.settings
  const keys = Object.keys(config.given).filter((key) => key !== '$schema' && key !== 'providers')
  return [
    ...(keys.length ? [`${PROJECT_CONFIG}: ${keys.join(', ')}`] : []),
    ...Object.entries(mcp).map(serverLine),
    ...Object.entries(acp).map(([name, agent]) => `External agent ${name}: ${targetOf(agent)}`),
    ...(worktree.setup ? [`Worktree set-up: ${worktree.setup}`] : []),
  ]
}

function summary(names: string[]): string {
  const shown = names.slice(0, 5).map((name) => oneLine(name, 60))
  return shown.join(', ') + (names.length > shown.length ? ` and ${names.length - shown.length} more` : '')
}
