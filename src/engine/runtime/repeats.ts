import { hash } from 'node:crypto'
import { callSubject } from '../../protocol/format'
import { callsOf, type ResultMessage, type ToolCall } from '../../protocol/messages'
import type { Answer } from '../../protocol/requests'
import type { Repeats, Run } from '../../protocol/runs'
import { append } from './history'
import { escapeTags, introduced, notice } from './notices'
import { withoutIdentity } from './report-text'
import { awaitAnswer } from './requests'
import type { Parts } from './runtime'
import type { Session } from './session'
import { incomplete } from './turn'

const TELL_AT = 4
const STOP_AT = 8
/** How many earlier calls a run remembers, and so the longest cycle that is found. */
const REMEMBERED = 48
/** A command that sleeps this long is waiting for something that we cannot see, such as a build on a server. */
const PATIENT_SECONDS = 10
const STOP = 'Stop'

/** How long to wait and what to call it: changing these does not make a command or a task another one. */
const INCIDENTAL_ARGUMENTS = ['timeoutSeconds', 'waitSeconds', 'label']

/** `1m 5.2s`, `duration_ms: 3.1` and `14:02:59`: what differs between two runs of a command that did the same. */
const TIMES = new RegExp(
  [
    String.raw`(?:\d{1,9}(?:[.,]\d{1,9})? ?(?:[nµum]?s|m|h|(?:millisecond|second|sec|minute|min)s?)(?![a-z]) ?)+`,
    String.raw`(?:duration|elapsed)\w{0,9}\W{1,4}[\d.]+(?: ?m?s\b)?`,
    String.raw`\b\d\d?:\d\d:\d\d(?:[.,]\d+)?`,
  ].join('|'),
  'gi',
)

/**
 * Before a turn: finds out whether the run is going in circles, tells it so, and in the end stops it. Resolves to false if
 * the turn is not to be taken.
 */
export async function checkRepeats(session: Session): Promise<boolean> {
  const { runtime, store, key } = session
  const run = session.run()
  // A window that is full again after every summary is the cause, and compaction ends the run by saying so.
  if (session.nearFullTurns > 1) return true
  const [reply, ...rest] = session.sinceReply()
  if (run.pendingOutcome || reply?.message.role !== 'assistant') return true
  const results = rest.flatMap(({ message }) => (message.role === 'result' ? message : []))
  const calls = callsOf(reply.message).flatMap((call) => {
    const result = results.find(({ callId }) => callId === call.id)
    return result ? { call, print: fingerprint(call, result), polls: isPolling(runtime, run, call, result) } : []
  })
  if (!calls.length) return true

  const before = run.repeats?.counts ?? []
  // After a restart this reply may have been counted already.
  const counts = new Map(run.repeats?.reply === reply.id ? before : counted(before, calls))
  const repeats: Repeats = { reply: reply.id, counts: [...counts] }
  const most = Math.max(0, ...counts.values())
  const call = calls.find(({ print }) => counts.get(print) === most)?.call
  const what = call && `\`${`${call.name} ${callSubject(call)}`.trim().replaceAll('`', "'")}\``
  const finding = `the call ${what} ${most} times with the same result`
  if (call && most >= STOP_AT) return stop(session, repeats, finding)
  if (most === TELL_AT && !before.some(([, count]) => count === TELL_AT)) {
    const advice =
      'Repeating it will not help. Try another way, or say what is in your way. If you go on, you will be stopped.'
    const warning = notice(escapeTags(`You have made ${finding}, and learned nothing new in between. ${advice}`))
    await store.write((tx) => append(tx, key, warning, () => ({ repeats })))
  } else session.writeInBackground((tx) => tx.runs.update(key, { repeats }))
  return true
}

/** Anything new is progress, such as an edit before the same test, and all counts start again. So does honest waiting. */
function counted(before: Repeats['counts'], calls: { print: string; polls: boolean }[]): Repeats['counts'] {
  const known = new Map(before)
  const prints = new Set(calls.map(({ print }) => print))
  const progressed = calls.some(({ print, polls }) => polls || !known.has(print))
  const earlier = before.filter(([print]) => !prints.has(print)).slice(-REMEMBERED)
  const latest = [...prints].map((print): [string, number] => [print, (known.get(print) ?? 0) + 1])
  return [...earlier, ...latest].map(([print, count]) => [print, progressed ? 1 : count])
}

function fingerprint({ name, input }: ToolCall, { text, images, details }: ResultMessage): string {
  // In another tool, such as an MCP server's, an argument of the same name may be the whole point.
  const ignored = name === 'bash' || details?.runs ? INCIDENTAL_ARGUMENTS : []
  const essentials = (_: string, value: unknown) => {
    if (!value || typeof value !== 'object') return value
    const entries = Object.entries(value).filter(([key]) => !ignored.includes(key))
    return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)))
  }
  const said = details?.runs ? withoutIdentity(text, details.runs) : text
  const facts = [name, input, said.replace(TIMES, ''), images, details?.stamp]
  return hash('sha1', JSON.stringify(facts, essentials)).slice(0, 10)
}

/** The call looked at, or waited for, something that is still at work. */
function isPolling(
  { store, hosts }: Parts<'store' | 'hosts'>,
  run: Run,
  { name, input }: ToolCall,
  { details }: ResultMessage,
): boolean {
  if (name === 'subagents') return details?.runs?.some((key) => store.runs.isLive(key)) ?? false
  if (name !== 'bash') return false
  if (input.job) return details?.summary === 'running'
  const [, amount, longUnit] = /\bsleep +([\d.]+)([mh])?/.exec(String(input.command)) ?? []
  if (!amount || details?.exitCode === undefined) return false
  const patient = longUnit !== undefined || Number(amount) >= PATIENT_SECONDS
  return patient || hosts.hasCommands(run.key) || store.runs.hasLiveChildren(run.key)
}

/** A child ends, and its parent decides. A conversation asks the person, and goes on if they say how. */
async function stop(session: Session, repeats: Repeats, finding: string): Promise<boolean> {
  const { store, key } = session
  const id = `repeats-${repeats.reply}`
  const answer = session.run().parent ? undefined : await ask(session, id, repeats, finding)
  const guidance = answer?.kind === 'text' && answer.text.toLowerCase() !== STOP.toLowerCase() && answer.text
  await store.write((tx) => {
    tx.requests.withdrawAll(key, id)
    const pendingOutcome = guidance ? null : incomplete(`It was stopped for repeating itself: it made ${finding}.`)
    tx.runs.update(key, { pendingOutcome, repeats: { ...repeats, counts: [] } })
    const introduction = escapeTags(
      `You were stopped because you made ${finding}. Asked how to go on, the person said:`,
    )
    if (guidance) append(tx, key, introduced('person', introduction, guidance))
  })
  return Boolean(guidance)
}

/** A message from the person takes the place of an answer. */
async function ask(session: Session, id: string, repeats: Repeats, finding: string): Promise<Answer | undefined> {
  const { store, key } = session

  const hasMessage = () => store.inbox.of(key).length > 0
  if (hasMessage()) return undefined
  const request = await store.write((tx) =>
    tx.requests.open(tx.runs.update(key, { repeats }), id, 'question', {
      kind: 'question',
      question: `The agent is repeating itself: it has made ${finding}. How should it go on?`,
      options: ['Try another way', 'Keep going', STOP],
    }),
  )
  return awaitAnswer({ session, id }, request, hasMessage)
}
