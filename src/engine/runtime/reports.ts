import { relative } from 'node:path'
import { callsOf, type Message, textOf } from '../../protocol/messages'
import { type Outcome, type Report, type Run, workedMs } from '../../protocol/runs'
import type { Records } from '../store/store'
import type { Features } from './features'

const SHORT_ANSWER = 80
const LONG_REMARK = 200

/** What the run has added to its history since it last reported. */
function sinceLastReport(store: Records, run: Run): Message[] {
  const after = store.reports.reportedUpTo(run.key) ?? run.fork?.at ?? 0
  return store.messages.between(after, run.head).map(({ message }) => message)
}

function resultIn(messages: Message[]): unknown {
  return messages
    .flatMap((message) => (message.role === 'result' && message.details ? message.details : []))
    .findLast((details) => 'result' in details)?.result
}

/** Undefined if the run has submitted nothing since it last reported. */
export function submittedResult(store: Records, run: Run): unknown {
  return resultIn(sinceLastReport(store, run))
}

/** The answer in a stretch of history. It is the last text, and more where that alone would lose something. */
function answerIn(messages: Message[]): string {
  const answers: string[] = []
  let latest = ''
  let earlier = ''
  let finished = false
  for (const message of messages) {
    if (message.role === 'assistant') {
      const text = textOf(message).trim()
      if (text) [earlier, latest] = [latest, text]
      finished = !callsOf(message).length
    } else if (finished && latest && message.role === 'user' && ['person', 'parent'].includes(message.source)) {
      // It had answered when a further message came, and that answer still counts.
      answers.push(latest)
      latest = ''
    }
  }
  const pointsBack =
    latest.length < SHORT_ANSWER && (earlier.length > LONG_REMARK || /\b(above|earlier|previous)\b/i.test(latest))
  return [...answers, pointsBack && earlier, latest].filter(Boolean).join('\n\n')
}

export function composeReport(store: Records, features: Features, run: Run, outcome: Outcome): Report {
  const messages = sinceLastReport(store, run)
  const tools = new Map<string, number>()
  const files = new Set<string>()
  const personSaid: string[] = []
  const fromPerson = run.fork?.by === 'person' ? ['person', 'fork'] : ['person']
  for (const message of messages) {
    if (message.role === 'assistant')
      for (const { name } of callsOf(message)) tools.set(name, (tools.get(name) ?? 0) + 1)
    if (message.role === 'user' && fromPerson.includes(message.source)) personSaid.push(message.shown ?? message.text)
    if (message.role === 'result' && message.details?.path && message.details.diff !== undefined) {
      const { path, machine } = message.details
      files.add(machine ? `${machine}:${path}` : relative(run.cwd, path))
    }
  }
  const result = resultIn(messages)
  const report: Report = {
    ...outcome,
    run: run.key,
    answer: answerIn(
      result === undefined ? messages : messages.slice(messages.findLastIndex(({ role }) => role === 'assistant')),
    ),
    result,
    tools: Object.fromEntries(tools),
    files: [...files],
    personSaid,
    durationMs: workedMs(run),
    turns: run.turns,
    spend: run.spend,
    model: run.profile.model,
  }
  const contributors = [...features.all, features.kindOf(run)]
  return Object.assign(report, ...contributors.map((contributor) => contributor.report?.(store, run)))
}

export function verdictOf({ result }: Report): string | undefined {
  const verdict = (result as { verdict?: unknown } | null | undefined)?.verdict
  return typeof verdict === 'string' ? verdict : undefined
}

/** What a child's row says once it has ended. Undefined leaves the start of its last reply there. */
export function headline(report: Report): string | undefined {
  if (report.reason || report.result === undefined) return report.reason ?? undefined
  const summary = (report.result as { summary?: unknown } | null)?.summary
  return typeof summary === 'string' ? summary : verdictOf(report) ? '' : 'Submitted its result'
}
