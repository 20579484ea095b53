import { realpathSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Engine, EngineOptions } from '../engine/app/engine'
import type { Client } from '../protocol/api'
import type { RunView } from '../protocol/api/run-view'
import type { SettingsView } from '../protocol/api/setup'
import { Refusal } from '../protocol/errors'
import type { RunKey } from '../protocol/ids'
import { oneLine, plural } from '../protocol/text'
import { openEngine } from './opener'
import { note } from './output'

/** Opens the engine for one command, and closes it however that ends. Runs that are still live can then be resumed. */
export async function withEngine<T>(options: EngineOptions, use: (engine: Engine) => Promise<T>): Promise<T> {
  const engine = await openEngine(options)
  const told = new Set<string>()
  const tellNotices = () => {
    for (const notice of engine.notices()) {
      if (!told.has(notice)) note(`offshoot: ${notice}`)
      told.add(notice)
    }
  }
  engine.subscribe(tellNotices)
  tellNotices()
  try {
    return await use(engine)
  } finally {
    await engine.close()
  }
}

/** For a command that only reads. */
export function withStore<T>(use: (client: Client) => Promise<T>): Promise<T> {
  return withEngine({}, async (client) => {
    await requireGoodSettings(client)
    const result = await use(client)
    await noteCutOffApplies(client)
    return result
  })
}

export async function noteCutOffApplies(client: Client): Promise<void> {
  for (const { run, label } of (await client.call('overview', { limit: 1 })).cutOffApplies) {
    note(
      `offshoot: applying the work of ${oneLine(label, 80)} was cut off, so its project may hold only part of it. ` +
        `"offshoot apply ${run}" finishes that, and with --roll-back takes it back.`,
    )
  }
}

/** The real path of a project's folder. */
export function projectAt(folder = '.'): string {
  try {
    if (statSync(folder).isDirectory()) return realpathSync.native(folder)
  } catch {
    throw new Refusal(`The folder ${resolve(folder)} does not exist or cannot be opened. Check the path.`)
  }
  throw new Refusal(`${resolve(folder)} is not a folder. Name the project's folder.`)
}

/** A bare run id, such as `s2`, means that run of the latest conversation here. */
export async function findRun(client: Client, id: string): Promise<RunView> {
  if (!/^s\d+$/i.test(id)) return client.call('find', { id })
  const { conversations } = await client.call('overview', { project: projectAt() })
  const [latest] = conversations.sort((a, b) => b.updatedAt - a.updatedAt)
  return client.call('find', { id: latest ? `${latest.key.split('/')[0]}/${id}` : id })
}

/** Applies `--trust`, says what an untrusted project did not get to load, and refuses broken settings. */
export async function enterProject(client: Client, project: string, trust: boolean | undefined): Promise<void> {
  if (trust) await client.call('setTrust', { project, trusted: true, remember: false })
  const { ruleWarnings } = await requireGoodSettings(client, project)
  for (const warning of [...ruleWarnings.user, ...ruleWarnings.project]) note(`offshoot: ${warning}`)
  const { state, changed, ...view } = await client.call('trust', { project })
  const items = changed ?? view.items
  if (state === 'trusted' || state === 'not-needed') return
  const shown = items.slice(0, 5).map((item) => `  ${oneLine(item, 160)}`)
  if (items.length > shown.length) shown.push(`  and ${plural(items.length - shown.length, 'other')}`)
  const why = changed ? 'has changed since you trusted it' : 'is not trusted'
  note([`offshoot: this project ${why}, so these were not loaded (--trust loads them):`, ...shown].join('\n'))
}

/** Says which MCP servers and tools the conversation has to do without. */
export async function noteServerTrouble(client: Client, conversation: RunKey): Promise<void> {
  const { project } = await client.call('find', { id: conversation })
  const { servers, problems } = await client.call('mcpServers', { project })
  const troubles = servers.flatMap(({ name, status, error, leftOut }) => [
    ...(error || status === 'starting' ? [`MCP server ${name}: ${error ?? 'still starting'}`] : []),
    ...leftOut.map((tool) => `MCP server ${name}: the tool ${tool.name} is left out: ${tool.reason}`),
  ])
  for (const trouble of [...problems, ...troubles]) note(`offshoot: ${oneLine(trouble, 400)}`)
}

/** Says that hooks in a config of ours cannot run, and that things from other tools wait for an answer. */
export async function noteSkipped(client: Client, conversation: RunKey): Promise<void> {
  const { project } = await client.call('find', { id: conversation })
  const { offers, skipped } = await client.call('imports', { project, brief: true })
  for (const line of skipped)
    if (/config\.json|deny rule|not valid JSON/.test(line)) note(`offshoot: ${oneLine(line, 400)}`)
  const waiting = offers.filter(({ declined }) => !declined).length
  if (!waiting) return
  note(
    `offshoot: skipped ${waiting} of your allow rules, MCP servers and hooks in other tools. See \`offshoot adopt\`.`,
  )
}

async function requireGoodSettings(client: Client, project?: string): Promise<SettingsView> {
  const view = await client.call('settings', { project })
  const { problems } = view
  if (problems.length > 0) throw new Refusal(`Correct the settings, then try again.\n${problems.join('\n')}`)
  return view
}
