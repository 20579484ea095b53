import { z } from 'zod'
import { commandSchema } from '../../../protocol/checks'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { isolationSchema } from '../../../protocol/jobs'
import type { ToolResult } from '../../../protocol/messages'
import { isLive, type Run } from '../../../protocol/runs'
import { enqueueMessage } from '../../runtime/delivery'
import { resultLimit } from '../../runtime/history'
import { cancelRuns } from '../../runtime/lifecycle'
import { escapeTags, introduced } from '../../runtime/notices'
import { type Entry, renderReports, statusLine } from '../../runtime/report-text'
import { authorize } from '../../runtime/requests'
import type { Session } from '../../runtime/session'
import { type Answered, type Call, Malformed, memoOf, OUTCOME_UNKNOWN, startOnce, type Tool } from '../../runtime/tool'
import type { Tx } from '../../store/store'
import { DiffReply } from '../changes/workspace'
import { prepareFork } from '../forks/forks'
import { applyForAgent } from '../worktrees/apply'
import { discardWorktree } from '../worktrees/discard'
import { diffForModel } from './diffs'
import {
  collectReports,
  passedOnReports,
  resultFor,
  runById,
  waitAndCollect,
  waitInterrupted,
  waitingFields,
  withForks,
} from './reports'
import { chosenBy } from './rivals'
import { agentLine, delegableAgents } from './subagent'
import { applyTogether } from './verified-merge'

const AGENTS_FOUND = 20

const input = z.strictObject({
  action: z.enum(['list', 'status', 'wait', 'message', 'cancel', 'fork', 'diff', 'apply', 'discard', 'agents']),
  ids: z.array(z.string()).optional(),
  message: z.string().trim().min(1).optional(),
  delivery: z
    .enum(['steer', 'followUp'])
    .optional()
    .describe('steer (default): at its next turn. followUp: when it would finish'),
  reports: z.array(z.string()).optional().describe('Ids of completed runs whose reports follow the message'),
  offset: z.int().min(0).optional(),
  back: z.int().min(0).optional(),
  check: commandSchema.optional().describe('For apply'),
  isolation: isolationSchema.optional().describe('For fork'),
  ...waitingFields,
})
type Input = z.infer<typeof input>

const keysOf = (runs: Run[]) => runs.map((run) => run.key)

/** The named runs, which must lie below the caller. With no ids: its children that have yet to report. */
function targets(session: Session, ids?: string[]): Run[] {
  const { store, key } = session
  const { runs } = store
  if (!ids?.length) return runs.yetToReport(key)
  return [...new Set(ids)].map((id) => {
    const run = runById(store, session.run(), id)
    if (run.key !== key && runs.lineage(run.key).some((above) => above.key === key)) return run
    throw new Refusal(`${id} is not one of your subagents.`)
  })
}

/** The fullest form in which every run fits. */
function list(session: Session): ToolResult {
  const { store, key } = session
  const runs = store.runs.descendants(key)
  const forms: ((run: Run) => string)[] = [
    (run) => `${statusLine(run)}${run.parent === key ? '' : ' · nested'}: ${escapeTags(run.activity || run.task)}`,
    (run) => statusLine(run),
    (run) => `${run.id} ${run.status}`,
  ]
  const texts = forms.map((form) => runs.map(form).join('\n'))
  const text = texts.find((text) => Buffer.byteLength(text) <= resultLimit(session.run())) ?? texts.at(-1)
  return resultFor(runs, text || 'You have no subagents.')
}

/** Any run of the tree may be looked at, since a fork inherits reports that were cut. */
function status(session: Session, { ids, offset, back }: Input): Answered {
  const { store, key } = session
  const keys = keysOf(ids?.length ? ids.map((id) => runById(store, session.run(), id)) : targets(session))
  if (!keys.length) return list(session)
  return (tx) => {
    const runs = keys.map((key) => store.runs.get(key))
    const entries = runs.flatMap((run): Entry[] => {
      if (back) {
        const report = store.reports.of(run.key).at(-1 - back)
        return [report ? { run, report, offset, back } : { run, remark: 'It has no report that far back.' }]
      }
      if (isLive(run)) return [{ run, remark: `Task: ${run.task}\nNow: ${run.activity || 'no step yet'}` }]
      const owed = tx.reports.take(key, run.key)
      return (owed.length ? owed : store.reports.of(run.key).slice(-1)).map((report) => ({ run, report, offset }))
    })
    return resultFor(runs, renderReports(entries, resultLimit(session.run())))
  }
}

async function cancel(session: Session, { ids }: Input): Promise<Answered> {
  const { runtime, store, key } = session
  const keys = keysOf(targets(session, ids))
  if (!keys.length) return { text: 'No subagent is in flight.' }
  const scope = () => withForks(store, key, keys).flatMap((run) => [run, ...store.runs.descendants(run.key)])
  await cancelRuns(
    runtime,
    () => [...new Map(scope().map((run) => [run.key, run])).values()],
    `Cancelled by ${session.run().id}.`,
  )
  return (tx) => collectReports(tx, session.run(), keys)
}

/** Sends the message to each target, or to a fork of each. Resolves with the runs that got it. */
async function send(
  call: Call,
  { action, ids, message, delivery = 'steer', reports, isolation }: Input,
): Promise<RunKey[]> {
  if (!ids?.length || !message) throw new Malformed(`${action} needs ids and message.`)
  const { session } = call
  const { store } = session
  const caller = session.run()
  const sends: ((tx: Tx) => RunKey)[] = []
  for (const run of targets(session, ids)) {
    await authorize(call, { tool: 'subagent', kind: 'plain', subject: run.profile.agent })
    const passedOn = passedOnReports(store, caller, reports, run.cwd)
    const tell = (tx: Tx) => {
      const queued = introduced('parent', `A message from ${caller.id}, for whom you work:`, message, passedOn)
      enqueueMessage(tx, store.runs.get(run.key), queued, delivery, caller.messageId)
      return run.key
    }
    sends.push(action === 'fork' ? await prepareFork(call, run, { note: message, isolation, passedOn }) : tell)
  }
  return startOnce(call, (tx) => sends.map((send) => send(tx)))
}

/** A step may also apply the work of the other steps of its workflow. */
function apply(call: Call, { ids = [], check }: Input): Promise<ToolResult> {
  const { session } = call
  const { store } = session
  const { parent } = session.run()
  const named = ids.map((id) => {
    const run = runById(store, session.run(), id)
    const isFellowStep = parent && run.parent === parent && store.runs.get(parent).kind === 'workflow'
    if (!isFellowStep) targets(session, [id])
    return chosenBy(store, run)
  })
  const runs = [...new Map(named.map((run) => [run.key, run])).values()]
  const [first, another] = runs
  if (!first) throw new Malformed('apply needs ids.')
  return another || check ? applyTogether(call, runs, check) : applyForAgent(call, first)
}

async function diff(call: Call, { ids, offset = 0 }: Input): Promise<ToolResult> {
  if (!ids?.length) throw new Malformed('diff needs ids.')
  const { session } = call
  const { runtime, store, config, signal } = session
  call.secrets = await runtime.hosts.query(
    'secrets',
    { home: config.home, project: session.run().project, history: 'unused' },
    { signal },
  )
  const runs = ids.map((id) => chosenBy(store, runById(store, session.run(), id)))
  const reply = new DiffReply(config)
  const sections: string[] = []
  for (const run of runs) sections.push(await diffForModel(session, run, reply))
  return resultFor(runs, escapeTags(sections.join('\n\n').slice(offset)))
}

async function discard(session: Session, { ids }: Input): Promise<ToolResult> {
  if (!ids?.length) throw new Malformed('discard needs ids.')
  const runs = targets(session, ids)
  for (const { key } of runs) await discardWorktree(session.runtime, key)
  return resultFor(
    runs,
    `Discarded the worktree of ${runs.map(({ id }) => id).join(', ')}. The person can bring the work back for 7 days.`,
  )
}

async function findAgents(session: Session, keywords = ''): Promise<ToolResult> {
  const words = keywords.toLowerCase().split(/[\s,]+/)
  const count = (text: string) => words.filter((word) => text.toLowerCase().includes(word)).length
  const found = (await delegableAgents(session.config, session.run().project))
    .map((agent) => ({ agent, score: 2 * count(agent.name) + count(agent.description) }))
    .filter(({ score }) => score)
    .sort((a, b) => b.score - a.score)
  const lines = found.slice(0, AGENTS_FOUND).map(({ agent }) => agentLine(agent, 400))
  return { text: escapeTags(lines.join('\n')) || 'No agent matches. Try other keywords.' }
}

export const subagents: Tool<Input> = {
  input,
  async run(input, call) {
    const { session } = call
    await authorize(call, { tool: 'subagents', kind: 'plain', subject: input.action })
    switch (input.action) {
      case 'list':
        return list(session)
      case 'status':
        return status(session, input)
      case 'agents':
        return findAgents(session, input.message)
      case 'apply':
        return apply(call, input)
      case 'diff':
        return diff(call, input)
      case 'discard':
        return discard(session, input)
      case 'cancel':
        return cancel(session, input)
      case 'wait': {
        const keys = memoOf<RunKey[]>(call) ?? (await startOnce(call, () => keysOf(targets(session, input.ids))))
        return keys.length
          ? waitAndCollect(call, keys, { ...input, mode: 'blocking' })
          : { text: 'No subagent is in flight.' }
      }
      case 'message':
      case 'fork':
        return waitAndCollect(call, memoOf<RunKey[]>(call) ?? (await send(call, input)), input)
    }
  },
  // `apply` records no runs when it starts.
  interrupted: (memo: unknown) => (Array.isArray(memo) ? waitInterrupted(memo) : OUTCOME_UNKNOWN),
}
