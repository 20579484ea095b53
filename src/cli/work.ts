import type { Client } from '../protocol/api'
import type { ConversationSummary } from '../protocol/api/views'
import type { PickRule } from '../protocol/attempts'
import { Refusal } from '../protocol/errors'
import type { RunKey } from '../protocol/ids'
import type { Mode } from '../protocol/permissions'
import type { Request } from '../protocol/requests'
import { isLive } from '../protocol/runs'
import { readPrompt } from './input'
import { EXIT, note } from './output'
import { isAtTerminal } from './request-answerer'
import {
  enterProject,
  findRun,
  noteCutOffApplies,
  noteServerTrouble,
  noteSkipped,
  projectAt,
  withEngine,
} from './session'

interface WorkOptions {
  mode?: Mode
  cwd?: string
  budget?: number
  budgetTokens?: number
  trust?: boolean
  json?: boolean
}

interface RunOptions extends WorkOptions {
  model?: string
  agent?: string
  continue?: boolean
  conversation?: string
  workflow?: string
  check?: string
  attempts?: number
  pick?: PickRule
  branch?: string
  base?: string
  withUncommitted?: boolean
  save: boolean
}

interface Target {
  key: RunKey
  project: string
}

/** How long a signal waits for the engine to close. The store is safe either way. */
const CLOSE_GRACE_MS = 5000

/** `offshoot run`. Resolves to the exit code. */
export async function run(words: string[], options: RunOptions): Promise<number> {
  const { model, agent, mode, pick } = options
  const attempts = options.attempts ? { count: options.attempts, check: options.check, pick } : undefined
  const check = attempts ? undefined : options.check
  if (pick && !attempts) throw new Refusal('--pick chooses among attempts, so it needs --attempts.')
  if (attempts && !options.save) throw new Refusal('With --no-save no attempt could be applied. Leave one of them out.')
  const limits = { budgetUsd: options.budget, budgetTokens: options.budgetTokens }
  const adds = options.continue || options.conversation !== undefined
  if (adds && !options.save) throw new Refusal('--no-save cannot add to a saved conversation. Leave one of them out.')
  const { branch: name, base, withUncommitted } = options
  if (name === undefined && (base !== undefined || withUncommitted))
    throw new Refusal('--base and --with-uncommitted need --branch.')
  const branch = name === undefined ? undefined : { name, base, withUncommitted }
  const here = projectAt(options.cwd)
  const text = options.workflow !== undefined && !words.length ? '' : await readPrompt(words)

  return work(options, options.save, async (client) => {
    if (!adds) {
      await enterProject(client, here, options.trust)
      await refuseUnknownCommand(client, here, text)
      const choices = { project: here, model, agent, mode }
      if (options.workflow === undefined)
        return client.call('start', { ...choices, check, text, attempts, branch, ...limits })
      const workflow = await client.call('readWorkflow', { ...choices, file: options.workflow })
      return (await client.call('startWorkflow', { ...choices, workflow, input: text, branch, ...limits })).conversation
    }
    const { key, project } =
      options.conversation === undefined
        ? await latest(client, here, [({ fork }) => fork?.by !== 'agent'], 'conversation to continue')
        : await named(client, options.conversation, options.cwd)
    await enterProject(client, project, options.trust)
    await noteCutOffApplies(client)
    await refuseUnknownCommand(client, project, text)
    const setup = { model, agent, mode }
    if (options.workflow === undefined)
      await client.call('send', { run: key, text, attempts, ...limits, setup: { ...setup, check } })
    else {
      const workflow = await client.call('readWorkflow', { project, model, agent, file: options.workflow })
      await client.call('addWorkflow', { run: key, workflow, input: text, ...limits, ...setup })
    }
    return key
  })
}

async function refuseUnknownCommand(client: Client, project: string, text: string): Promise<void> {
  const parsed = await client.call('parseMessage', { place: 'editor', project, text })
  if (parsed.kind === 'unknown')
    throw new Refusal(`There is no command /${parsed.name}. \`offshoot commands\` lists them.`)
}

/** `offshoot resume`. Resolves to the exit code. */
export function resume(id: string | undefined, options: WorkOptions): Promise<number> {
  const { mode, budget: usd, budgetTokens: tokens } = options
  const here = projectAt(options.cwd)
  return work(options, true, async (client) => {
    const { key, project } =
      id === undefined
        ? await latest(client, here, [awaitsResuming, isUnfinished], 'interrupted or paused conversation')
        : await named(client, id, options.cwd)
    await enterProject(client, project, options.trust)
    await noteCutOffApplies(client)
    await client.call('checkReady', { run: key })
    if (mode) await client.call('configure', { run: key, mode })
    if ((usd ?? tokens) !== undefined) await client.call('setBudget', { run: key, usd, tokens })
    await client.call('resume', { run: key })
    return key
  })
}

/** Follows what `begin` sets off until it is done, waits for the person, or is interrupted. */
function work(options: WorkOptions, saved: boolean, begin: (client: Client) => Promise<RunKey>): Promise<number> {
  const json = options.json === true
  const signal = interruption()
  return withEngine({ ephemeral: !saved, nobodyAnswers: !isAtTerminal() }, async (client) => {
    const began = Date.now()
    const key = await begin(client)
    // Loaded while the first request is on its way.
    const [{ follow }, { reportOutcome }] = await Promise.all([import('./follow'), import('./outcome')])
    if (options.budget && options.budgetTokens === undefined) await noteUnpriced(client, key)
    await noteServerTrouble(client, key)
    await noteSkipped(client, key)
    const { notify } = (await client.call('settings', {})).settings
    const warn = (problem: string) => note(`offshoot: ${problem}`)
    const notifier = notify ? (await import('../remote/notify')).notifyOf(client, key, began, warn) : undefined
    try {
      const code = await reportOutcome(client, await follow(client, key, { began, json, signal }), { json, saved })
      if (!signal.aborted) await notifier?.finish()
      return code
    } finally {
      notifier?.stop()
    }
  })
}

async function noteUnpriced(client: Client, key: RunKey): Promise<void> {
  const { project, profile } = await client.call('find', { id: key })
  const { models } = await client.call('models', { project })
  if (models.some(({ ref, price }) => ref === profile.model && price)) return
  note(`offshoot: ${profile.model} has no known price, so --budget cannot limit it. Use --budget-tokens.`)
}

/** Aborts on a signal, or when nobody reads the output any more. A launcher may repeat a signal, so a second changes nothing. */
export function interruption(): AbortSignal {
  const controller = new AbortController()
  process.stdout.once('error', () => controller.abort())
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => {
      controller.abort()
      setTimeout(() => process.exit(EXIT.interrupted), CLOSE_GRACE_MS).unref()
    })
  }
  return controller.signal
}

function awaitsResuming(
  { key, interrupted, unfinishedWorkflow, status }: ConversationSummary,
  requests: Request[],
): boolean {
  const overBudget = requests.some((request) => request.conversation === key && request.ask.kind === 'budget')
  return interrupted || unfinishedWorkflow || overBudget || status === 'paused'
}

/** One that is live belongs to another process, which may be on its way out. */
function isUnfinished(conversation: ConversationSummary): boolean {
  return conversation.status === 'failed' || isLive(conversation)
}

async function latest(
  client: Client,
  project: string,
  /** In order of preference. */
  tests: ((conversation: ConversationSummary, requests: Request[]) => boolean)[],
  what: string,
): Promise<Target> {
  const { conversations, requests } = await client.call('overview', { project })
  const recent = conversations.filter(({ archived }) => !archived).sort((a, b) => b.updatedAt - a.updatedAt)
  const [found] = tests.flatMap((fits) => recent.filter((conversation) => fits(conversation, requests)))
  if (!found) throw new Refusal(`There is no ${what} in ${project}. \`offshoot list\` shows those of all projects.`)
  return found
}

async function named(client: Client, id: string, cwd: string | undefined): Promise<Target> {
  const found = await findRun(client, id)
  if (found.kind !== 'conversation') {
    throw new Refusal(`${found.key} is a subagent. Name its conversation, ${found.conversation}.`)
  }
  if (cwd !== undefined && projectAt(cwd) !== found.project) {
    throw new Refusal(`${found.key} belongs to ${found.project}. Leave out --cwd.`)
  }
  return found
}
