// Reading an export. Parsed whole, a large one takes ten times its size, so its messages are parsed one at a time.
import { readFile, stat } from 'node:fs/promises'
import type { z } from 'zod'
import { messageOf, Refusal } from '../../../protocol/errors'
import { type Archive, archivedMessageSchema, archiveSchema } from './format'

/** Going through `messages` may throw a refusal. */
export type ReadArchive = Omit<Archive, 'messages'> & { messages: Iterable<Archive['messages'][number]> }

const MAX_FILE_BYTES = 200_000_000
/** Of what is parsed at once: one message, or all but the messages. */
const MAX_PART_BYTES = 50_000_000
/** Parsed, a value as short as `{}` takes some sixty bytes, so size alone does not bound the memory. */
const MAX_VALUES = { all: 10_000_000, message: 250_000, rest: 2_000_000 }

const [QUOTE, BACKSLASH, COMMA, BRACE, BRACKET, END_BRACE, END_BRACKET] = Buffer.from('"\\,{[}]')
const MESSAGES_KEY = /"messages"\s*:\s*$/

/** Where the list of messages opens, the commas between them, and where it closes. Counts values roughly on the way. */
function cutsOf(json: Buffer): number[] {
  const cuts: number[] = []
  const values = { all: 0, message: 0, rest: 0 }
  let [depth, inString, inMessages] = [0, false, false]
  for (let at = 0; at < json.length; at++) {
    const byte = json[at]
    if (byte === QUOTE) inString = !inString
    else if (inString) at += byte === BACKSLASH ? 1 : 0
    else if (byte === END_BRACE || byte === END_BRACKET) {
      if (--depth === 1 && inMessages) cuts.push(at)
      inMessages &&= depth > 1
    } else if (byte === COMMA || byte === BRACE || byte === BRACKET) {
      const part = inMessages ? 'message' : 'rest'
      if (++values.all > MAX_VALUES.all || ++values[part] > MAX_VALUES[part])
        throw new Error('It holds far more values than a conversation does.')
      if (byte !== COMMA) depth++
      if (depth !== 2) continue
      if (byte === BRACKET && !cuts.length)
        inMessages = MESSAGES_KEY.test(json.toString('latin1', Math.max(0, at - 40), at))
      if (!inMessages) continue
      cuts.push(at)
      values.message = 0
    }
  }
  return cuts
}

/** `redact` is applied to each part once it is checked. */
export async function readArchive(file: string, redact: <T>(part: T) => T): Promise<ReadArchive> {
  const stats = await stat(file).catch(() => undefined)
  if (!stats?.isFile()) throw new Refusal(`There is no file ${file}.`)
  if (stats.size > MAX_FILE_BYTES) throw new Refusal(`${file} is too large: an import can have at most 200 MB.`)
  const notAnExport = (why: string) => new Refusal(`${file} is not a JSON export from Offshoot. ${why}`)
  const refusing = <T>(read: () => T): T => {
    try {
      return read()
    } catch (error) {
      throw notAnExport(messageOf(error))
    }
  }
  const decoder = new TextDecoder()

  function parse<Schema extends z.ZodType>(schema: Schema, pieces: Buffer[], path: (string | number)[]) {
    if (pieces.reduce((sum, { length }) => sum + length, 0) > MAX_PART_BYTES)
      throw new Refusal(`${file} is too large: one message, or all but the messages, can have at most 50 MB.`)
    const { data, error } = schema.safeParse(
      refusing(() => JSON.parse(pieces.map((piece) => decoder.decode(piece)).join(''))),
    )
    if (!error) return redact(data)
    const [issue] = error.issues
    throw notAnExport(`${[...path, ...(issue?.path ?? [])].join('.') || 'Top level'}: ${issue?.message}.`)
  }

  const json = await readFile(file).catch((error) => Promise.reject(notAnExport(messageOf(error))))
  const cuts = refusing(() => cutsOf(json))
  const [first, last] = [cuts[0], cuts.at(-1)]
  if (first === undefined) return parse(archiveSchema, [json], [])
  const rest = parse(archiveSchema, [json.subarray(0, first + 1), json.subarray(last)], [])
  function* messages() {
    for (let index = 1; index < cuts.length; index++)
      yield parse(
        archivedMessageSchema,
        [json.subarray((cuts[index - 1] ?? 0) + 1, cuts[index])],
        ['messages', index - 1],
      )
  }
  return { ...rest, messages: { [Symbol.iterator]: messages } }
}
