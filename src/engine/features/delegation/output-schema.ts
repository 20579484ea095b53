import { messageOf, Refusal } from '../../../protocol/errors'
import { nestsDeeper } from '../../../protocol/limits'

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
