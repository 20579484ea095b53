import { z } from 'zod'
import { messageOf, Refusal } from '../../../protocol/errors'
import { nestsDeeper } from '../../../protocol/limits'
import { parsedIfJson } from '../../runtime/calls'
import { Malformed, type Tool } from '../../runtime/tool'
import { COMPLETED } from '../../runtime/turn'

const input = z.object({ result: z.json() })

export const submit: Tool<z.infer<typeof input>> = {
  input,
  define(definition, _config, { profile }) {
    // References start from the root, so what they point at has to move there.
    const { $schema, $defs, definitions, ...result } = profile.outputSchema ?? {}
    return {
      ...definition,
      parameters: { type: 'object', properties: { result }, required: ['result'], $defs, definitions },
    }
  },
  async run(given, { session }) {
    const check = await checkFor(session.run().profile.outputSchema ?? {})
    // Smaller models often hand in an object as a string of JSON.
    const result = check(given.result) && typeof given.result === 'string' ? parsedIfJson(given.result) : given.result
    const problems = check(result)
    if (problems) throw new Malformed(`The result does not fit the schema. Fix it and submit again.\n${problems}`)
    for (const feature of session.features.all) await feature.checkResult?.(session, result)
    return (tx) => {
      tx.runs.update(session.key, ({ pendingOutcome }) => ({
        pendingOutcome: pendingOutcome ?? COMPLETED,
      }))
      return { text: 'Accepted.', details: { result, summary: 'accepted' } }
    }
  },
}

const MAX_SCHEMA_BYTES = 64_000
const MAX_LEVELS = 64
const MAX_CACHED = 50

/** Says what is wrong with a value, or nothing if it fits. */
type Check = (value: unknown) => string | undefined

const checks = new Map<string, Promise<Check>>()

/** Refuses a schema that is not valid JSON Schema. */
export function checkFor(schema: Record<string, unknown>): Promise<Check> {
  if (nestsDeeper(schema, MAX_LEVELS))
    throw new Refusal(`outputSchema can be nested at most ${MAX_LEVELS} levels deep.`)
  const source = JSON.stringify(schema)
  if (source.length > MAX_SCHEMA_BYTES)
    throw new Refusal(`outputSchema can have at most ${MAX_SCHEMA_BYTES} characters.`)
  if (checks.size > MAX_CACHED) checks.clear()
  const check = checks.get(source) ?? compile(schema)
  checks.set(source, check)
  return check
}

async function compile({ $schema, $async, ...schema }: Record<string, unknown>): Promise<Check> {
  const Validator = /2019|2020/.test(String($schema))
    ? (await import('ajv/dist/2020')).Ajv2020
    : (await import('ajv')).Ajv
  const ajv = new Validator({ strict: false, allErrors: true, validateFormats: false })
  try {
    const fits = ajv.compile(schema)
    const problems = () =>
      fits.errors
        ?.slice(0, 10)
        .map((error) => `result${error.instancePath} ${error.message} ${JSON.stringify(error.params)}`)
    return (value) => (fits(value) ? undefined : problems()?.join('\n'))
  } catch (error) {
    throw new Refusal(`outputSchema is not a valid JSON Schema: ${messageOf(error)}`)
  }
}
