import { readFile } from 'node:fs/promises'
import { Refusal } from '../../protocol/errors'
import type { ToolResult } from '../../protocol/messages'
import { plural, REDACTED, sliceWhole } from '../../protocol/text'
import type { HostToolInput } from '../../protocol/tools'
import { MAX_LOADED_BYTES, notFound, replaceFile, stampOf, statFile } from '../files/disk'
import { differingCharacters, plainly } from '../files/lookalikes'
import { notebookCells } from '../files/notebook'
import {
  assertNoNewMark,
  assertNoStandIns,
  decode,
  encode,
  endingAt,
  isMultiByte,
  NOT_ASCII,
  offsetsInto,
  PLAIN_UTF8,
  restoreEndings,
} from '../files/text'
import type { ToolRequest } from '../interface'
import { type Tool, targetOf } from './tool'

const LISTED_LINES = 10

export const edit: Tool<'edit'> = (input, { request }) =>
  applyChange(request, editRevision(input), (stamp) => stamp === request.stamp)

export function editRevision(input: HostToolInput<'edit'>): Revision {
  return ({ path, shown, exists, text }) => {
    if (!exists) throw notFound(shown, path)
    if (input.old === input.new) throw new Refusal('`old` and `new` are the same, so there is nothing to change.')
    // Models write bare newlines whatever the file has, so the search is blind to line endings.
    const plain = text.replaceAll('\r\n', '\n')
    const old = input.old.replaceAll('\r\n', '\n')
    const starts = occurrences(plain, old, input.all ? old.length : 1)
    if (starts.length === 0) throw new Refusal(`\`old\` was not found in ${shown}. ${hint(plain, old)}`)
    if (starts.length > 1 && !input.all) throw ambiguous(shown, plain, starts)

    const toOriginal = offsetsInto(text)
    const addsLines = input.new.includes('\n')
    let result = ''
    let done = 0
    for (const start of starts) {
      const [from, to] = [toOriginal(start), toOriginal(start + old.length)]
      result += text.slice(done, from)
      result += addsLines ? restoreEndings(input.new, text.slice(from, to), endingAt(text, to)) : input.new
      done = to
    }
    return result + text.slice(done)
  }
}

function occurrences(text: string, part: string, step: number): number[] {
  const starts = []
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + step)) starts.push(at)
  return starts
}

function ambiguous(shown: string, text: string, starts: number[]): Refusal {
  const lines = starts.slice(0, LISTED_LINES).map((start) => text.slice(0, start).split('\n').length)
  const where = `lines ${lines.join(', ')}${starts.length > LISTED_LINES ? ', …' : ''}`
  return new Refusal(
    `\`old\` occurs ${starts.length} times in ${shown} (${where}). Include more of the text around it, or set \`all\`.`,
  )
}

function hint(text: string, old: string): string {
  if (/^ *\d+\t/.test(old)) return 'Leave out the line numbers that read puts in front.'
  if (old.includes(REDACTED))
    return `${REDACTED} may stand for a secret that you cannot see. Edit the text on either side.`
  const [plainText, plainOld] = [plainly(text), plainly(old)]
  const at = plainText.indexOf(plainOld)
  if (at >= 0) {
    const start = plainText.slice(0, at).split('\n').length - 1
    const real = text
      .split('\n')
      .slice(start, start + old.split('\n').length)
      .join('\n')
    return `Line ${start + 1} differs only in quotes, dashes, spaces or accents that look alike: ${differingCharacters(real, old) || 'compare them'}. Use the file's own.`
  }
  const squeeze = (part: string) => part.replace(/\s+/g, '')
  const [first = ''] = old.trim().split('\n', 1).map(squeeze)
  const line = first ? text.split('\n').findIndex((candidate) => squeeze(candidate).includes(first)) + 1 : 0
  if (line === 0) return 'Read the file again and copy the text exactly.'
  const cause = squeeze(text).includes(squeeze(old)) ? 'Only its white space differs' : 'Only its first line is there'
  return `${cause}: read from line ${line} and copy the text exactly.`
}

export const write: Tool<'write'> = (input, { request }) =>
  applyChange(request, writeRevision(input, request), () => true)

export function writeRevision({ content }: HostToolInput<'write'>, request: ToolRequest): Revision {
  return ({ shown, stamp, text }) => {
    if (request.stamp !== undefined && request.stamp !== stamp) {
      throw new Refusal(`${shown} has changed since you last saw it, so nothing was written: read it again first.`)
    }
    assertNoStandIns(shown, text, content)
    return restoreEndings(content, text)
  }
}

const MAX_STORED_DIFF = 40_000
const MAX_REVIEWED_DIFF = 500_000

/** Works out a file's new text from its present state, or throws a refusal. */
export type Revision = (file: { path: string; shown: string; stamp: string; exists: boolean; text: string }) => string

async function hardLinksOf(request: ToolRequest) {
  const { path, shown } = targetOf(request)
  const count = (statFile(path, shown)?.nlink ?? 1) - 1
  const folder = count > 0 && request.linksWithin
  return { count, others: folder ? await (await import('../files/hard-links')).otherNamesOf(path, folder) : undefined }
}

/** Changes the file. Its new stamp is returned only if the run `knowsResult`, given the stamp from before the change. */
async function applyChange(
  request: ToolRequest,
  revise: Revision,
  knowsResult: (stamp: string) => boolean,
): Promise<ToolResult> {
  const { count, others } = await hardLinksOf(request)
  const { path, shown, stats, stamp, before, after, bytes, isSame } = await plan(request, revise)
  const known = { path, stamp: knowsResult(stamp) ? stampOf(bytes) : undefined }
  if (isSame) return { text: `${shown} already has this content.`, details: { ...known, summary: 'no change' } }
  // Written first: the shorter the time since the file was read, the less can change under us.
  await replaceFile(path, bytes, stats)
  const { diff, summary } = (await import('../../system/diff')).diffOf(before, after)
  return {
    text: `${stats ? 'Changed' : 'Created'} ${shown} (${summary}).`,
    details: { ...known, summary, diff: shorten(diff) },
    ...(count > 0 && { hardLinks: { count, ...others } }),
  }
}

/** What `applyChange` would do, with the whole diff and the file's present stamp. */
export async function previewChange(request: ToolRequest, revise: Revision): Promise<ToolResult> {
  const { path, shown, stamp, before, after, isSame } = await plan(request, revise)
  if (isSame) return { text: `${shown} would not change.`, details: { path, stamp, summary: 'no change' } }
  const { diff, summary } = (await import('../../system/diff')).diffOf(before, after)
  if (diff.length > MAX_REVIEWED_DIFF) {
    throw new Refusal(`This change to ${shown} (${summary}) is too large for a person to review. Make smaller ones.`)
  }
  return { text: `${shown} would change (${summary}).`, details: { path, stamp, summary, diff } }
}

async function plan(request: ToolRequest, revise: Revision) {
  const { path, shown } = targetOf(request)
  const stats = statFile(path, shown)
  if (stats && stats.size > MAX_LOADED_BYTES) {
    throw new Refusal(`${shown} is over ${MAX_LOADED_BYTES / 1e6} MB, too large for this tool. Change it with bash.`)
  }
  const present = stats && (await readFile(path))
  const decoded = present ? decode(present) : { text: '', encoding: PLAIN_UTF8 }
  if (!decoded) throw new Refusal(`${shown} is a binary file. Change or remove it with bash.`)
  const { text: before, encoding } = decoded
  const stamp = stampOf(present)
  const revised = revise({ path, shown, stamp, exists: stats !== null, text: before })
  assertNoNewMark(shown, before, revised, request.ownMarks)
  if ((await notebookCells(path, before)) !== undefined && (await notebookCells(path, revised)) === undefined) {
    throw new Refusal(
      `Nothing was written: ${shown} would no longer be a notebook. It is JSON, though read shows its cells.`,
    )
  }
  const foreign = (text: string) => text.match(NOT_ASCII)?.length ?? 0
  if (encoding.name === 'latin1' && isMultiByte(before) && foreign(revised) > foreign(before)) {
    throw new Refusal(
      `The encoding of ${shown} is unknown, so only ASCII can be added. Convert the file first (iconv).`,
    )
  }
  const after = encoding.bom.length > 0 && !before.startsWith('\ufeff') ? revised.replace(/^\ufeff/, '') : revised
  const bytes = encode(after, encoding)
  return { path, shown, stats, stamp, before, after, bytes, isSame: present?.equals(bytes) }
}

function shorten(diff: string): string {
  if (diff.length <= MAX_STORED_DIFF) return diff
  const kept = sliceWhole(diff, MAX_STORED_DIFF)
  return `${kept}\n\\ Cut here: ${plural(diff.slice(kept.length).split('\n').length, 'more line')}`
}
