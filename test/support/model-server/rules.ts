import { Ajv2020 } from 'ajv/dist/2020.js'
import type { Message, Prompt, Wire } from './types'

/** States a rule that a real API enforces with HTTP 400. */
export function demand(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Error(message)
}

export const isBlank = (text: string | undefined) => !text?.trim()

const IDENTIFIER = /^[\w-]{1,64}$/
const isIdentifier = (value: unknown) => typeof value === 'string' && IDENTIFIER.test(value)

export function parseBody(raw: string): Wire {
  if (!/\\ud[89a-f]/i.test(raw)) return JSON.parse(raw)
  return JSON.parse(raw, (key, value) => {
    const whole = key.isWellFormed() && (typeof value !== 'string' || value.isWellFormed())
    demand(whole, 'The request body is not valid JSON: unpaired surrogate in string')
    return value
  })
}

/** The rules that all four APIs share. */
export function checkPrompt(prompt: Prompt) {
  demand(prompt.model, 'model: Field required')
  demand(prompt.messages.length > 0, 'messages: at least one message is required')
  checkTools(prompt.tools)
  checkPairing(prompt.messages)
}

export function demandUserLast(prompt: Prompt) {
  demand(prompt.messages.at(-1)?.role !== 'assistant', 'The conversation must end with a user message')
}

function checkPairing(messages: Message[]) {
  const seen = new Set<string>()
  const open = new Set<string | undefined>()
  const demandAnswered = () =>
    demand(open.size === 0, `Tool calls were found without results immediately after: ${[...open].join(', ')}`)
  for (const message of messages) {
    if (message.role === 'tool') {
      demand(open.delete(message.callId), `Result ${message.callId} has no call in the previous message`)
      continue
    }
    demandAnswered()
    for (const { id, name } of message.calls ?? []) {
      demand(isIdentifier(id), `Call id ${JSON.stringify(id)} should match ${IDENTIFIER}`)
      demand(!seen.has(id), `Call ids must be unique: ${id}`)
      demand(isIdentifier(name), `Called name ${JSON.stringify(name)} should match ${IDENTIFIER}`)
      seen.add(id)
      open.add(id)
    }
  }
  demandAnswered()
}

const ajv = new Ajv2020()
const validSchemas = new Set<string>()

function checkTools(tools: Prompt['tools']) {
  demand(new Set(tools.map((tool) => tool.name)).size === tools.length, 'Tool names must be unique')
  for (const { name, schema } of tools) {
    demand(isIdentifier(name), `Tool name ${JSON.stringify(name)} should match ${IDENTIFIER}`)
    const json = JSON.stringify(schema)
    if (validSchemas.has(json)) continue
    demand(schema?.type === 'object', `The schema of ${name} must have type "object"`)
    demand(!(schema.oneOf || schema.anyOf || schema.allOf), `The schema of ${name} has a union at the top level`)
    demand(
      ajv.validateSchema({ ...schema, $schema: undefined }),
      `The schema of ${name} is invalid: ${ajv.errorsText()}`,
    )
    validSchemas.add(json)
  }
}
