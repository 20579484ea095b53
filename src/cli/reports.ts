import { BUILT_IN_TOOLS, chooseTools } from '../engine/config/agents/tool-choice'
import type { Agent } from '../protocol/agents'
import type { UsageRow } from '../protocol/api/views'
import {
  explainCaching,
  explainEstimate,
  formatCost,
  formatDuration,
  formatModel,
  formatTraffic,
} from '../protocol/format'
import { oneLine, plural } from '../protocol/text'
import { note, print, printJson, table } from './output'
import { enterProject, findRun, projectAt, withStore } from './session'

interface Scope {
  json?: boolean
  project?: string
}

const scopeOf = ({ project }: Scope) => (project === undefined ? undefined : projectAt(project))

/** `2027-01-02 15:04`, in local time. */
export const formatTime = (at: number) => new Date(at).toLocaleString('sv-SE').slice(0, 16)

export async function list(options: Scope & { limit?: number }): Promise<void> {
  const input = { project: scopeOf(options), limit: options.limit ?? Number.MAX_SAFE_INTEGER }
  const { conversations, requests } = await withStore((client) => client.call('overview', input))

  if (options.json) return printJson(conversations.map((conversation) => ({ id: conversation.key, ...conversation })))
  if (conversations.length === 0) return note('There are no conversations yet. `offshoot run PROMPT` starts one.')
  const overBudget = new Set(requests.flatMap(({ ask, conversation }) => (ask.kind === 'budget' ? conversation : [])))
  const rows = conversations.map(({ key, updatedAt, interrupted, status, children, spend, project, label }) => [
    key,
    formatTime(updatedAt),
    overBudget.has(key) ? 'over budget' : interrupted ? 'interrupted' : status,
    String(children),
    formatCost(spend),
    oneLine(project, 200),
    oneLine(label, 80),
  ])
  print(table([['ID', 'UPDATED', 'STATUS', 'SUBAGENTS', 'COST', 'PROJECT', 'TITLE'], ...rows]))
}

export async function search(text: string, options: Scope): Promise<void> {
  const hits = await withStore((client) => client.call('search', { text, project: scopeOf(options) }))
  if (options.json) return printJson(hits)
  if (hits.length === 0) return note('Nothing matches.')
  for (const { run, conversation, title, label, at, snippet } of hits) {
    const name = run === conversation ? title : `${title} › ${label}`
    print(`${run}  ${formatTime(at)}  ${oneLine(name, 120)}\n  ${oneLine(snippet, 300)}`)
  }
}

export async function usage(options: Scope & { conversation?: string }): Promise<void> {
  const view = await withStore(async (client) => {
    const id = options.conversation
    const conversation = id === undefined ? undefined : (await findRun(client, id)).conversation
    return client.call('usage', { project: scopeOf(options), conversation })
  })
  if (options.json) return printJson(view)
  print(`${plural(view.runs, 'run')} · ${formatTraffic(view)} · ${formatCost(view)}`)
  if (view.estimated) print(explainEstimate(view))
  const caching = explainCaching(view)
  if (caching) print(caching)
  if (view.runs === 0) return
  const section = (title: string, rows: UsageRow[]) => [
    [],
    [title, 'RUNS', 'TIME', 'TOKENS', 'COST'],
    ...rows.map((row) => [
      oneLine(row.name, 60),
      String(row.runs),
      formatDuration(row.durationMs),
      formatTraffic(row),
      formatCost(row),
    ]),
  ]
  const byModel = view.byModel.map((row) => ({ ...row, name: formatModel(row.name) }))
  print(table([...section('MODEL', byModel), ...section('AGENT', view.byAgent), ...section('OUTCOME', view.byOutcome)]))
}

export async function agents(options: { json?: boolean; cwd?: string; trust?: boolean }): Promise<void> {
  const project = projectAt(options.cwd)
  const found = await withStore(async (client) => {
    await enterProject(client, project, options.trust)
    return client.call('agents', { project })
  })
  if (options.json) return printJson(found.map(agentJson))
  const rows = found.map(({ name, source, mode, model, description, unusable }) => [
    name,
    source,
    unusable ? 'not loaded' : mode,
    oneLine(model ?? '', 40),
    oneLine(description, 80),
  ])
  print(table([['NAME', 'SOURCE', 'MODE', 'MODEL', 'DESCRIPTION'], ...rows]))
  const warnings = found.flatMap(({ name, warnings }) => warnings.map((warning) => `  ${name}: ${warning}`))
  if (warnings.length > 0) print(`\nWarnings\n${warnings.join('\n')}`)
}

export async function commands(options: { json?: boolean; cwd?: string; trust?: boolean }): Promise<void> {
  const project = projectAt(options.cwd)
  const found = await withStore(async (client) => {
    await enterProject(client, project, options.trust)
    return client.call('promptCommands', { project })
  })
  if (options.json) {
    return printJson(found.map(({ name, description, source, warnings }) => ({ name, description, source, warnings })))
  }
  if (!found.length) return note('There are no commands yet. Add a Markdown file to ~/.offshoot/commands/.')
  const rows = found.map(({ name, source, description }) => [`/${name}`, source, oneLine(description, 80)])
  print(table([['NAME', 'SOURCE', 'DESCRIPTION'], ...rows]))
  const warnings = found.flatMap(({ name, warnings }) => warnings.map((warning) => `  /${name}: ${warning}`))
  if (warnings.length > 0) print(`\nWarnings\n${warnings.join('\n')}`)
}

/** `tools` is always a list: the agent's own, or what the default set comes to for it. */
function agentJson({ prompt: _prompt, ...agent }: Agent) {
  const options = { agent, child: agent.mode === 'subagent', readOnly: agent.readOnly }
  return { ...agent, tools: agent.tools ?? [...new Set([...chooseTools(BUILT_IN_TOOLS, options), ...agent.withTools])] }
}
