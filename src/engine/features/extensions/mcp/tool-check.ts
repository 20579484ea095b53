import { Ajv2020 } from 'ajv/dist/2020'
import { z } from 'zod'
import { messageOf } from '../../../../protocol/errors'
import { oneLine, sliceWhole, stripEscapes } from '../../../../protocol/text'
import { isRecord } from '../../../../system/documents'
import { aliasOf, type Listing, type McpTool } from './listing'

const MAX_DESCRIPTION = 4000
const MAX_SCHEMA = 64_000
const PARAMETER_NAME = /^[\w.-]{1,64}$/

const offeredSchema = z.object({
  name: z.string({ error: 'It has no name.' }).min(1, 'It has no name.'),
  description: z.string().catch(''),
  inputSchema: z.record(z.string(), z.unknown(), { error: 'Its schema is not an object.' }).default({}),
  annotations: z.object({ readOnlyHint: z.boolean() }).catch({ readOnlyHint: false }),
})

const ajv = new Ajv2020({ strict: false })

/** A provider refuses a whole request for one bad tool, so each is checked here, and mended or left out. */
export function checkTools(server: string, offered: unknown[]): Pick<Listing, 'tools' | 'leftOut'> {
  const tools = new Map<string, McpTool>()
  const leftOut: Listing['leftOut'] = []
  for (const entry of offered) {
    try {
      const tool = checkTool(server, entry)
      if (tools.has(tool.alias)) throw new Error('An earlier tool has the same name.')
      tools.set(tool.alias, tool)
    } catch (error) {
      const name = isRecord(entry) && typeof entry.name === 'string' ? entry.name : ''
      leftOut.push({ name: oneLine(name, 200) || '(unnamed)', reason: oneLine(messageOf(error), 300) })
    }
  }
  // Some servers list their tools in another order each time, which would spoil the prompt cache.
  return { tools: [...tools.values()].sort((a, b) => (a.alias < b.alias ? -1 : 1)), leftOut }
}

function checkTool(server: string, entry: unknown): McpTool {
  const { data, error } = offeredSchema.safeParse(entry)
  if (error) throw new Error(error.issues[0]?.message)
  const { name, description, inputSchema, annotations } = data
  return {
    name,
    alias: aliasOf(server, name),
    description: sliceWhole(stripEscapes(description), MAX_DESCRIPTION).toWellFormed().trim() || oneLine(name, 200),
    parameters: checkSchema(inputSchema),
    readOnly: annotations.readOnlyHint,
  }
}

/** Providers take no union at the top. Beside `properties` it only narrows them, which the server checks anyway. */
function checkSchema({ $schema, oneOf, anyOf, allOf, ...rest }: Record<string, unknown>): Record<string, unknown> {
  const schema = { type: 'object', properties: {}, ...rest }
  if (JSON.stringify(schema).length > MAX_SCHEMA) throw new Error(`Its schema is over ${MAX_SCHEMA} characters long.`)
  if (schema.type !== 'object' || ((oneOf || anyOf || allOf) && !rest.properties)) {
    throw new Error('Its schema does not describe one object.')
  }
  if (!ajv.validateSchema(schema)) {
    throw new Error(`Its schema is not valid: ${ajv.errorsText(ajv.errors?.slice(0, 1), { dataVar: 'schema' })}.`)
  }
  const odd = Object.keys(schema.properties).find((name) => !PARAMETER_NAME.test(name))
  if (odd !== undefined) throw new Error(`Providers refuse the parameter name "${odd}".`)
  for (const part of partsOf(schema)) {
    if (typeof part.$ref === 'string' && !resolves(schema, part.$ref)) {
      throw new Error(`Its schema refers to ${part.$ref}, which it does not contain.`)
    }
    // OpenAI demands it.
    if (part.type === 'array') part.items ??= {}
  }
  return schema
}

function partsOf(value: unknown): Record<string, unknown>[] {
  if (Array.isArray(value)) return value.flatMap(partsOf)
  return isRecord(value) ? [value, ...Object.values(value).flatMap(partsOf)] : []
}

function resolves(schema: object, reference: string): boolean {
  const [start, ...steps] = decodeURIComponent(reference).split('/')
  const follow = (at: unknown, step: string) => Object(at)[step.replaceAll('~1', '/').replaceAll('~0', '~')]
  return start === '#' && steps.reduce(follow, schema) !== undefined
}
