import { hash } from 'node:crypto'
import { join, resolve } from 'node:path'
import { z } from 'zod'
import { oneLine, plural, showInvisible } from '../../../protocol/text'
import { readJsonObject } from '../../../system/documents'
import { entriesOf, statOf } from '../../../system/files'
import { scriptsOf } from '../../../system/scripts'
import { RecordFile, type WatchedFiles } from '../../../system/watched-files'
import { describeHook, type Hook, readHooks } from '../hooks/definitions'
import type { OtherSettings } from '../imports/other-tools'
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

/** Something of a project's that runs by itself. */
export type Program = Hook | ServerEntry

function digestOf(program: Program): string {
  const { command, args } = program
  const rest =
    'event' in program
      ? [program.event, program.matcher, program.if]
      : [program.env, program.cwd, program.url, program.headers]
  return hash('sha256', JSON.stringify([command, args, ...rest]), 'base64url')
}

/** The project's files that it starts. An agent can edit those, and they run outside the sandbox. */
function scriptsStartedBy(project: string, program: Program) {
  const { command = '', args } = program
  const cwd = resolve(project, ('cwd' in program && program.cwd) || '.')
  return scriptsOf(args ? [command, ...args] : command, { cwd, root: project, project })
}

/** What is kept of programs that the person trusts: a digest of each entry, and one more for each of its scripts. */
function digestsOf(project: string, programs: Program[]): string[] {
  return programs.flatMap((program) => [
    digestOf(program),
    ...scriptsStartedBy(project, program).map(({ digest }) => `${digestOf(program)} ${digest}`),
  ])
}

/** The hooks and servers in the project's own files. `others` are its settings for other tools. */
export function programsOf(project: string, ownConfig: boolean, others: OtherSettings[]): Program[] {
  const settings = ownConfig ? readConfig(join(project, PROJECT_CONFIG)).config?.settings : undefined
  const plugins = ownConfig ? pluginsUnder(join(project, '.offshoot/plugins')) : []
  const file = join(project, '.mcp.json')
  return [
    ...readHooks(settings?.hooks, PROJECT_CONFIG, []),
    ...[...others, ...plugins].flatMap(({ hooks }) => hooks),
    ...Object.values(settings?.mcp ?? {}),
    ...readServerEntries(readJsonObject(file, []) ?? {}, file, []).values(),
    ...plugins.flatMap(({ servers }) => [...servers.values()]),
  ]
}

export function describeProgram(program: Program): string {
  const line = 'event' in program ? `Hook ${describeHook(program)}` : `MCP server: ${targetOf(program)}`
  return showInvisible(line.replaceAll('\n', '\\n'))
}

/** The person's decisions, by the real path of each project. */
export class TrustDecisions {
  private readonly stored: RecordFile<boolean>
  /** Digests of the hooks and servers that the person saw when they trusted it. */
  private readonly programs: RecordFile<string[]>
  private readonly untilExit = new Map<string, { trusted: boolean; digests: string[] }>()

  constructor(files: WatchedFiles, home: string) {
    this.stored = new RecordFile(files, join(home, 'trust.json'), z.boolean())
    this.programs = new RecordFile(files, join(home, 'trusted-programs.json'), z.array(z.string()))
  }

  get(project: string): boolean | undefined {
    return this.untilExit.get(project)?.trusted ?? this.stored.entries.get(project)
  }

  /** Whether the trust in a project covers the entry of this hook or server as it is now. */
  covers(project: string, program: Program, all: () => Program[]): boolean {
    if (this.untilExit.has(project) || !this.get(project)) return this.get(project) === true
    let digests = this.programs.entries.get(project)
    if (!digests) {
      // Trust that was given before such a list was kept covered servers, but no hooks.
      digests = digestsOf(
        project,
        all().filter((one) => !('event' in one)),
      )
      try {
        this.programs.set(project, digests)
      } catch {
        return false
      }
    }
    return digests.includes(digestOf(program))
  }

  /** Digests of the program's scripts as they were when the person trusted the project. */
  trustedScripts(project: string, program: Program): string[] {
    const digests = this.untilExit.get(project)?.digests ?? this.programs.entries.get(project) ?? []
    const prefix = `${digestOf(program)} `
    return digests.flatMap((digest) => (digest.startsWith(prefix) ? digest.slice(prefix.length) : []))
  }

  coversScripts(project: string, program: Program): boolean {
    const trusted = this.trustedScripts(project, program)
    return scriptsStartedBy(project, program).every(({ digest }) => trusted.includes(digest))
  }

  set(project: string, trusted: boolean, remember: boolean, programs: Program[]): void {
    const digests = trusted ? digestsOf(project, programs) : []
    if (remember) {
      this.programs.set(project, trusted ? digests : undefined)
      this.stored.set(project, trusted)
      this.untilExit.delete(project)
    } else this.untilExit.set(project, { trusted, digests })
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
