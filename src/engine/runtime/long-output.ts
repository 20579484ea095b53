// A command's long output: the model gets an excerpt, and the whole goes to a file that it can read.

import { randomBytes } from 'node:crypto'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { messageOf } from '../../protocol/errors'
import { idOf, type RunKey, treeOf } from '../../protocol/ids'
import type { ToolResult } from '../../protocol/messages'
import { plural, sliceWhole } from '../../protocol/text'
import { firstBytes, lastBytes, widenGaps } from '../../system/clip'
import { entriesOf } from '../../system/files'
import { isAlive } from '../../system/processes'
import { redactResult } from './redaction'
import type { Parts } from './runtime'
import type { Call } from './tool'

/** In bytes. A command that succeeds may still report failures, as in `npm test | tee log`. */
const ROOM = {
  success: { start: 1000, failures: 1000, end: 2500 },
  failure: { start: 1000, failures: 5000, end: 5000 },
}
const LINES_AFTER_FAILURE = 3
const MAX_LINE = 300
const PASSING = /^\s*(?:[✓✔√]|ok\b|pass(?:ed)?\b)|\b(?:ok|passed)\s*$/i
/** The surest signs first, so that a flood of mentions cannot crowd them out. */
const FAILING = [
  /\b(?:FAIL(?:ED|URE)?|not ok|Traceback|panic(?:ked)?)\b|[✗✘✖×]|(?:Error|Exception)\b:|\berror(?::|\[| [A-Z]+\d)/,
  /\b(?:errors?|fail(?:s|ed|ure|ing)?|fatal|exception|assert\w*)\b/i,
]

type Keeper = Parts<'config' | 'ephemeral'>

/** What a tree's runs may read unasked. A fork's history names the files of its source. */
export function outputsOfTree({ config, ephemeral }: Keeper, tree: string): string {
  // No store records an unsaved tree, so its folder names the process that it lasts for.
  return join(config.home, 'outputs', ephemeral ? `unsaved-${process.pid}-${tree}` : tree)
}

function folderOf(keeper: Keeper, conversation: RunKey): string {
  return join(outputsOfTree(keeper, treeOf(conversation)), idOf(conversation))
}

/** For hooks. It lies beside what runs may read, since a history can hold an approved secret. */
export function transcriptsOf(keeper: Keeper, conversation: RunKey): string {
  return join(`${outputsOfTree(keeper, treeOf(conversation))}-transcripts`, idOf(conversation))
}

export async function forgetOutputs(parts: Keeper & Parts<'hosts'>, conversation: RunKey): Promise<void> {
  for (const folder of [folderOf(parts, conversation), transcriptsOf(parts, conversation)])
    await parts.hosts.localWorkspace().call('removeOutputs', { folder })
}

/** Removes what unsaved conversations left behind when their process was killed. */
export async function forgetAbandonedOutputs({ config }: Parts<'config'>): Promise<void> {
  const folder = join(config.home, 'outputs')
  for (const name of entriesOf(folder)) {
    const pid = Number(/^unsaved-(\d+)-/.exec(name)?.[1])
    if (pid && !isAlive(pid)) await rm(join(folder, name), { recursive: true, force: true })
  }
}

/** The result as the model is to get it. It is redacted before it is cut, since half a secret could not be found. */
export async function fileLongOutput(call: Call, { longOutput, ...result }: ToolResult): Promise<ToolResult> {
  if (longOutput === undefined) return result
  const { text, notice } = redactResult(call.session.config, call, longOutput)
  const where = await save(call, text).then(
    (path) => `[For the rest, read or grep this file:]\n${path}`,
    (error) => `[The rest could not be kept: ${messageOf(error)}]`,
  )
  const shown = excerpt(widenGaps(text).trimEnd(), ROOM[result.isError ? 'failure' : 'success'])
  return { ...result, text: `${shown}\n\n${result.text}${notice}\n${where}` }
}

/** Commands that nobody approved can read the file, so it holds no secret even if this one was approved. */
async function save({ session, secrets }: Call, shown: string): Promise<string> {
  const { runtime, config, signal } = session
  const run = session.run()
  const known =
    secrets ??
    (await runtime.hosts.query('secrets', { home: config.home, project: run.project, history: 'needed' }, { signal }))
  return runtime.hosts.workspaceOf(run).call('saveOutput', {
    folder: folderOf(runtime, run.conversation),
    name: `${run.id}-${randomBytes(4).toString('hex')}.log`,
    text: widenGaps(secrets ? shown : config.redactUnapproved(shown, known)),
  })
}

function excerpt(text: string, room: typeof ROOM.success): string {
  if (text.length <= room.start + room.end) return text
  const start = firstBytes(text, room.start).replace(/(?<=.)\n[^\n]{0,300}$/s, '')
  const end = lastBytes(text, room.end).replace(/^[^\n]{0,300}\n(?=.)/s, '')
  const middle = text.slice(start.length, -end.length)
  // The first of these is what is left of the start's last line.
  const failures = failingLines(middle.split('\n'), start.split('\n').length, room.failures)
  const gap = `${plural(Buffer.byteLength(middle), 'byte')} left out`
  if (!failures.length) return `${start}\n[… ${gap} …]\n${end}`
  return [start, `[… ${gap}, with these lines among them …]`, ...failures, '[… The end …]', end].join('\n')
}

/** Numbered as in the file. Each has the lines after it, which usually say why, while there is room. */
function failingLines(lines: string[], firstNumber: number, bytes: number): string[] {
  const [sure = [], likely = []] = FAILING.map((pattern) =>
    lines.flatMap((line, index) => (pattern.test(line) && !PASSING.test(line) ? index : [])),
  )
  const withReasons = (indexes: number[]) => {
    const first = indexes.slice(0, 100)
    return [...first, ...first.flatMap((at) => Array.from({ length: LINES_AFTER_FAILURE }, (_, n) => at + n + 1))]
  }
  const chosen = new Map<number, string>()
  let left = bytes
  for (const index of new Set([...withReasons(sure), ...withReasons(likely)])) {
    const line = lines[index]
    if (!line?.trim()) continue
    const shown = `${firstNumber + index}: ${line.length > MAX_LINE ? `${sliceWhole(line, MAX_LINE)}…` : line}`
    left -= Buffer.byteLength(shown) + 1
    if (left < 0) break
    chosen.set(index, shown)
  }
  return [...chosen].sort(([a], [b]) => a - b).map(([, shown]) => shown)
}
