import { readFile } from 'node:fs/promises'
import { Refusal } from '../../protocol/errors'
import type { ToolResult } from '../../protocol/messages'
import { plural, sliceWhole } from '../../protocol/text'
import type { ToolRequest } from '../interface'
import { targetOf } from '../tools/tool'
import { MAX_LOADED_BYTES, replaceFile, stampOf, statFile } from './disk'
import { assertNoNewMark } from './stand-ins'
import { decode, encode, PLAIN_UTF8 } from './text'

const MAX_STORED_DIFF = 40_000
const MAX_REVIEWED_DIFF = 500_000

/** Works out a file's new text from its present state, or throws a refusal. */
export type Revision = (file: { shown: string; stamp: string; exists: boolean; text: string }) => string

/** Changes the file. Its new stamp is returned only if the run `knowsResult`, given the stamp from before the change. */
export async function applyChange(
  request: ToolRequest,
  revise: Revision,
  knowsResult: (stamp: string) => boolean,
): Promise<ToolResult> {
  const { path, shown, stats, stamp, before, after, bytes, isSame } = await plan(request, revise)
  const known = { path, stamp: knowsResult(stamp) ? stampOf(bytes) : undefined }
  if (isSame) return { text: `${shown} already has this content.`, details: { ...known, summary: 'no change' } }
  // Written first: the shorter the time since the file was read, the less can change under us.
  await replaceFile(path, bytes, stats)
  const { diff, summary } = (await import('../../system/diff')).diffOf(before, after)
  return {
    text: `${stats ? 'Changed' : 'Created'} ${shown} (${summary}).`,
    details: { ...known, summary, diff: shorten(diff) },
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
  const stats = await statFile(path, shown)
  if (stats && stats.size > MAX_LOADED_BYTES) {
    throw new Refusal(`${shown} is over ${MAX_LOADED_BYTES / 1e6} MB, too large for this tool. Change it with bash.`)
  }
  const present = stats && (await readFile(path))
  const decoded = present ? decode(present) : { text: '', encoding: PLAIN_UTF8 }
  if (!decoded) throw new Refusal(`${shown} is a binary file. Change or remove it with bash.`)
  const { text: before, encoding } = decoded
  const stamp = stampOf(present)
  const revised = revise({ shown, stamp, exists: stats !== null, text: before })
  assertNoNewMark(shown, before, revised, request.ownMarks)
  const after = encoding.bom.length > 0 && !before.startsWith('\ufeff') ? revised.replace(/^\ufeff/, '') : revised
  const bytes = encode(after, encoding)
  return { path, shown, stats, stamp, before, after, bytes, isSame: present?.equals(bytes) }
}

function shorten(diff: string): string {
  if (diff.length <= MAX_STORED_DIFF) return diff
  const kept = sliceWhole(diff, MAX_STORED_DIFF)
  return `${kept}\n\\ Cut here: ${plural(diff.slice(kept.length).split('\n').length, 'more line')}`
}
