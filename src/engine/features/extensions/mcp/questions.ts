// A server's request for input ("elicitation"), put to the person as question cards: one for each field.
import { randomUUID } from 'node:crypto'
import type { ElicitRequest, ElicitResult } from '@modelcontextprotocol/client'
import { z } from 'zod'
import { showInvisible, sliceWhole, stripEscapes } from '../../../../protocol/text'
import { awaitAnswer } from '../../../runtime/requests'
import type { Requester } from '../../../runtime/tool'

const MAX_QUESTION = 10_000
const SKIP = 'Leave empty'

type Value = NonNullable<ElicitResult['content']>[string]

/** The part of JSON Schema that a form may use. */
interface Field {
  type?: string
  title?: string
  description?: string
  default?: Value
  enum?: string[]
  enumNames?: string[]
  oneOf?: { const: string; title: string }[]
  anyOf?: Field['oneOf']
  items?: Field
}

/** The person gave no answer. */
class Unanswered extends Error {
  constructor(readonly action: 'decline' | 'cancel') {
    super(action)
  }
}

export async function askForServer(
  requester: Requester & { signal: AbortSignal },
  server: string,
  request: ElicitRequest['params'],
): Promise<ElicitResult> {
  const ask = (lines: unknown[], options: string[]) =>
    askOnce(requester, [`The MCP server "${server}" asks: ${request.message}`, ...lines], options)
  const confirm = async (lines: string[], yes: string): Promise<ElicitResult> => {
    const answer = await ask(lines, [yes, 'No'])
    return { action: [yes.toLowerCase(), 'yes', 'y'].includes(answer.toLowerCase()) ? 'accept' : 'decline' }
  }
  try {
    if (request.mode === 'url')
      return await confirm([`If you trust it, open this address: ${showInvisible(request.url)}`], 'Done')
    const { properties, required = [] } = request.requestedSchema
    const fields = Object.entries(properties as Record<string, Field>)
    if (!fields.length) return { ...(await confirm([], 'Yes')), content: {} }
    const content: Record<string, Value> = {}
    for (const [name, field] of fields) {
      const value = await askField(ask, name, field, required.includes(name))
      if (value !== undefined) content[name] = value
    }
    return { action: 'accept', content }
  } catch (error) {
    return { action: error instanceof Unanswered ? error.action : 'cancel' }
  }
}

/** Asks until the answer fits. */
async function askField(
  ask: (lines: unknown[], options: string[]) => Promise<string>,
  name: string,
  field: Field,
  required: boolean,
): Promise<Value | undefined> {
  const choices = choicesOf(field.items ?? field)
  const suggested = choices.size || field.default === undefined ? [...choices.keys()] : [String(field.default)]
  const options = [...suggested.filter(Boolean), ...(required ? [] : [SKIP])]
  const label = [field.title ?? name, field.description].filter(Boolean).join(': ')
  const schema = z.fromJSONSchema(field as z.core.JSONSchema.JSONSchema)
  const read = (text: string) => {
    const chosen = [...choices].find(([title]) => title.toLowerCase() === text.trim().toLowerCase())
    if (chosen) return chosen[1]
    return field.type === 'number' || field.type === 'integer' ? Number(text) : text.trim()
  }
  for (let problem = ''; ; ) {
    const text = await ask([label, field.items && 'Name one or more, with commas between.', problem], options)
    if (!required && text === SKIP) return undefined
    const value = field.items ? (choices.has(text) ? [text] : text.split(',')).map(read) : read(text)
    const { error } = schema.safeParse(value)
    if (!error) return value as Value
    problem = `That answer does not fit. ${error.issues[0]?.message}`
  }
}

/** Values by their titles. */
function choicesOf({ type, enum: values = [], enumNames, oneOf, anyOf }: Field): Map<string, Value> {
  if (type === 'boolean') return new Map(Object.entries({ Yes: true, No: false }))
  const titled = oneOf ?? anyOf ?? values.map((value, index) => ({ const: value, title: enumNames?.[index] ?? value }))
  return new Map(titled.map((choice) => [choice.title, choice.const]))
}

async function askOnce(
  requester: Requester & { signal: AbortSignal },
  lines: unknown[],
  options: string[],
): Promise<string> {
  const { session, id, signal } = requester
  const { store, config, slot } = session
  const question = sliceWhole(config.redact(stripEscapes(lines.filter(Boolean).join('\n\n'))), MAX_QUESTION)
  const request = await store.write((tx) => {
    signal.throwIfAborted()
    return tx.requests.open(session.run(), id, randomUUID(), { kind: 'question', question, options })
  })
  const answer = await awaitAnswer(requester, request).catch(async (error) => {
    await session.writeInBackground((tx) => tx.requests.withdraw(request))
    throw error
  })
  await slot.acquire()
  if (answer?.kind !== 'text') throw new Unanswered(answer?.kind === 'deny' ? 'decline' : 'cancel')
  return answer.text
}
