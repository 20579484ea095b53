import { type CheckVerdict, checkNote, describeCheck } from '../../protocol/checks'
import { formatCost, formatDuration, formatModel, formatTraffic } from '../../protocol/format'
import { idOf, type RunKey } from '../../protocol/ids'
import { type Report, type Run, workedMs } from '../../protocol/runs'
import { oneLine, plural, stripEscapes } from '../../protocol/text'
import { firstBytes, lastBytes } from '../../system/clip'
import { escapeTags } from './notices'
import { verdictOf } from './reports'

const MAX_FILES_NAMED = 30
const FAILED_CHECK_BYTES = 1500

/** One child in a tool result or a delivery: its report from character `offset` on, or else a `remark` on its state. */
export interface Entry {
  run: Run
  report?: Report
  offset?: number
  /** How many reports of the run came after this one. */
  back?: number
  remark?: string
}

/** `body` is what may be cut; `cut` then says how to read on from a character of it. */
interface Layout {
  opening: string
  body: string
  closing: string
  cut(at: number): string
}

const bytes = (text: string) => Buffer.byteLength(text)
const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0)
const safe = (text: string) => escapeTags(stripEscapes(text))

export function statusLine(run: Run, report?: Report): string {
  const { status, turns, spend } = report ?? run
  const time = report?.durationMs ?? workedMs(run)
  const state = `[${safe(run.label)}] ${run.id} ${status}${!report && run.pause ? ` (${run.pause})` : ''}`
  const model = formatModel(report?.model ?? run.profile.model)
  return [state, formatDuration(time), plural(turns, 'turn'), formatTraffic(spend), formatCost(spend), model].join(
    ' · ',
  )
}

/** Rendered reports without what differs between children that did the same: their ids, labels and figures. */
export function withoutIdentity(text: string, runs: RunKey[]): string {
  const ids = new Set(runs.map(idOf))
  return text.replace(/^<report>\[.*\] s\d+ (\w+).*/gm, '$1').replace(/\bs\d+\b/g, (id) => (ids.has(id) ? '' : id))
}

export function checkFacts(check: CheckVerdict): string[] {
  return [
    `Check ${describeCheck(check)}: ${oneLine(check.command, 200)}`,
    ...check.flags.map(({ text, paths }) => `Look before you rely on it: ${text} (${oneLine(paths.join(', '), 300)})`),
  ]
}

function bodyOf({ personSaid, answer, result, check }: Report): string {
  const quotes = personSaid.map((said) => `The person told it directly: ${JSON.stringify(said)}`)
  const failure =
    check?.state === 'failed' && `The check's output ended:\n${lastBytes(check.output, FAILED_CHECK_BYTES)}`
  return safe([...quotes, answer, result !== undefined && JSON.stringify(result), failure].filter(Boolean).join('\n\n'))
}

function traces({ tools, files }: Report): string[] {
  const used = Object.entries(tools).map(([name, count]) => `${name} ×${count}`)
  const more = files.length > MAX_FILES_NAMED ? ` and ${files.length - MAX_FILES_NAMED} more` : ''
  return [
    ...(used.length ? [`Tools used: ${oneLine(used.join(', '), 400)}`] : []),
    ...(files.length ? [`Files changed: ${files.slice(0, MAX_FILES_NAMED).join(', ')}${more}`] : []),
  ]
}

function readOn(id: string, offset: number, back?: number): string {
  return `subagents ${JSON.stringify({ action: 'status', ids: [id], offset, back: back || undefined })}`
}

function fullLayout({ run, report, offset = 0, back, remark }: Entry, withTraces: boolean): Layout {
  const verdict = report && verdictOf(report)
  const facts = [
    verdict && `Verdict: ${oneLine(verdict, 40)}`,
    ...(report?.check ? checkFacts(report.check) : []),
    report?.reason && oneLine(report.reason, 400),
    run.attemptOf && `It is one of several attempts. The report of ${run.attemptOf} says which is picked.`,
    report?.worktree,
    remark,
  ]
  const lines = (parts: unknown[]) => parts.flatMap((part) => (part ? `${safe(String(part))}\n` : [])).join('')
  return {
    opening: `<report>${statusLine(run, report)}\n${lines(facts)}`,
    body: report ? bodyOf(report).slice(offset) : '',
    closing: `\n${lines(report && withTraces ? traces(report) : [])}</report>\n`,
    cut: (at) => `\n[Cut. The rest: ${readOn(run.id, offset + at, back)}]`,
  }
}

/** For hundreds of children at once. */
function tersestLayout({ run, report }: Entry): Layout {
  const verdict = report && verdictOf(report)
  const check = report?.check ? ` (${checkNote(report.check)})` : ''
  const opening = `${run.id} ${(report ?? run).status}${check}${verdict ? ` ${safe(oneLine(verdict, 40))}` : ''}: `
  return { opening, body: report ? oneLine(bodyOf(report), 400) : '', closing: '\n', cut: () => '…' }
}

/** The largest share such that all bodies, each cut to it, fit in `room`: short ones leave what they spare to the rest. */
function fairShare(sizes: number[], room: number): number {
  let left = room
  const ascending = sizes.toSorted((a, b) => a - b)
  for (const [index, size] of ascending.entries()) {
    const share = Math.floor(left / (ascending.length - index))
    if (size > share) return share
    left -= size
  }
  return Infinity
}

/** Undefined if not even the parts that must stay will fit, unless `force`. */
function fitInto(layouts: Layout[], limit: number, force = false): string | undefined {
  const room = limit - sum(layouts.map(({ opening, closing }) => bytes(opening + closing)))
  const share = fairShare(
    layouts.map(({ body }) => bytes(body)),
    room,
  )
  const parts: string[] = []
  for (const { opening, body, closing, cut } of layouts) {
    const spare = bytes(body) <= share ? undefined : share - bytes(cut(body.length))
    if (spare !== undefined && spare < 0 && !force) return undefined
    const kept = spare === undefined ? body : firstBytes(body, spare)
    parts.push(opening + kept + (spare === undefined ? '' : cut(kept.length)) + closing)
  }
  return parts.join('')
}

/** The entries as the model reads them, in at most `limit` bytes. A cut keeps every status and verdict. */
export function renderReports(entries: Entry[], limit: number): string {
  const backs = new Map<Entry, number>()
  for (const own of Map.groupBy(entries, ({ run }) => run.id).values())
    for (const [index, entry] of own.entries()) backs.set(entry, entry.back ?? own.length - 1 - index)
  const full = (withTraces: boolean) =>
    fitInto(
      entries.map((entry) => fullLayout({ ...entry, back: backs.get(entry) }, withTraces)),
      limit,
    )
  const tersest = () => {
    const [opening, closing] = [`<report>Each line is cut short. To read one: ${readOn('ID', 0)}\n`, '</report>']
    return opening + fitInto(entries.map(tersestLayout), limit - bytes(opening + closing), true) + closing
  }
  return (full(true) ?? full(false) ?? tersest()).trimEnd()
}
