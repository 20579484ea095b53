import { createReadStream } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { buffer } from 'node:stream/consumers'
import { Refusal } from '../../protocol/errors'
import { plural } from '../../protocol/text'
import { imageOf } from '../../system/image'
import { loadFile, MAX_LOADED_BYTES, notFound, stampOf, statFile, statPath } from '../files/disk'
import { notebookCells } from '../files/notebook'
import { MAX_LINE_CHARS, Page } from '../files/page'
import { decode, type Encoding, isMultiByte, NOT_ASCII } from '../files/text'
import { BODY_BYTES, fitLines, type Tool, targetOf, withNotes } from './tool'

const DEFAULT_LINES = 2000
const SAMPLE_BYTES = 65_536

export const read: Tool<'read'> = async ({ offset, limit = DEFAULT_LINES }, { request, signal }) => {
  const { path, shown } = targetOf(request)
  const stats = statFile(path, shown)
  // That a file is gone is also knowledge of it, without which the run could never write it again.
  if (!stats) return { text: notFound(shown, path).message, isError: true, details: { path, stamp: stampOf(null) } }

  const isHuge = stats.size > MAX_LOADED_BYTES
  const bytes = await (isHuge ? buffer(createReadStream(path, { end: SAMPLE_BYTES - 1 })) : loadFile(path, stats))
  const known = { path, stamp: isHuge ? undefined : stampOf(bytes) }
  const image = imageOf(bytes, stats.size, shown)
  if (image) return { text: `${shown} (${image.mediaType})`, images: [image], details: { ...known, summary: 'image' } }
  const decoded = decode(bytes)
  if (!decoded) throw new Refusal(`${shown} is a binary file of ${plural(stats.size, 'byte')}. Inspect it with bash.`)

  const first = offset || 1
  const page = new Page(first, limit, BODY_BYTES)
  const cells = isHuge ? undefined : await notebookCells(path, decoded.text)
  const isUnknown = !isHuge && decoded.encoding.name === 'latin1'
  const isMasked = isUnknown && isMultiByte(decoded.text)
  if (isHuge) await streamInto(page, path, decoded.encoding, signal)
  else page.push(cells ?? (isMasked ? decoded.text.replace(NOT_ASCII, '\ufffd') : decoded.text))
  page.end()

  const last = first + page.lines.length - 1
  if (first > 1 && last < first) throw new Refusal(`${shown} has only ${plural(page.seen, 'line')}.`)
  const text = withNotes(
    page.lines.join('\n'),
    page.seen === 0 && 'The file is empty.',
    isUnknown &&
      `The file is not UTF-8, and its encoding is unknown. Bytes beyond ASCII are shown as ${isMasked ? '\ufffd' : 'Latin-1, which may be wrong'}. Find out the encoding, and convert with \`iconv -f ENCODING -t UTF-8\`.`,
    cells !== undefined &&
      "These are the notebook's cells. The file is JSON, which is what edit changes: give one line of source at a time, escaped as in JSON.",
    page.hasCutLine && `Lines ending in … were cut at ${MAX_LINE_CHARS} characters. Use bash to see them whole.`,
    page.hasMore && `Lines ${first}-${last}${isHuge ? '' : ` of ${page.seen}`}. Use offset=${last + 1} to go on.`,
  )
  return { text, details: { ...known, summary: plural(page.lines.length, 'line') } }
}

async function streamInto(page: Page, path: string, { name }: Encoding, signal: AbortSignal): Promise<void> {
  // The sample may end inside a character, so it cannot rule out UTF-8.
  const decoder = new TextDecoder(name === 'latin1' ? 'utf-8' : name)
  for await (const chunk of createReadStream(path, { signal })) {
    page.push(decoder.decode(chunk, { stream: true }))
    if (page.hasMore) return
  }
}

const MAX_ENTRIES = 1000

export const ls: Tool<'ls'> = async (_input, { request }) => {
  const { path, shown } = targetOf(request)
  const stats = statPath(path, shown)
  if (!stats) throw notFound(shown, path)
  if (stats.isFile()) throw new Refusal(`${shown} is a file. Use read to see what it holds.`)
  const names = (await readdir(path, { withFileTypes: true }))
    .map((entry) => entry.name + (entry.isDirectory() ? '/' : entry.isSymbolicLink() ? '@' : ''))
    .sort()
  const listed = fitLines(names.slice(0, MAX_ENTRIES))
  const summary = plural(names.length, 'entry', 'entries')
  const text = withNotes(
    listed.join('\n'),
    names.length === 0 && 'The folder is empty.',
    listed.length < names.length && `The first ${listed.length} of ${summary}. Use find to narrow them down.`,
  )
  return { text, details: { summary } }
}
