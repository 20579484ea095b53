import { z } from 'zod'
import { COMPLETED } from '../runs/outcome'
import { checkFor } from './output-schema'
import { Malformed, type Tool } from './tool'

const input = z.object({ result: z.json() })

/** Smaller models often hand in an object as a string of JSON. */
function unwrapped(result: unknown): unknown {
  try {
    return typeof result === 'string' ? JSON.parse(result) : result
  } catch {
    return result
  }
}

export const submit: Tool<z.infer<typeof input>> = {
  input,
  define(definition, _core, { profile }) {
    // References start from the root, so what they point at has to move there.
    const { $schema, $defs, definitions, ...result } = profile.outputSchema ?? {}
    return {
      ...definition,
      parameters: { type: 'object', properties: { result }, required: ['result'], $defs, definitions },
    }
  },
  async run(given, { session }) {
    const check = await checkFor(session.run().profile.outputSchema ?? {})
    const result = check(given.result) ? unwrapped(given.result) : given.result
    const problems = check(result)
    if (problems) throw new Malformed(`The result does not fit the schema. Fix it and submit again.\n${problems}`)
    return () => {
      session.core.store.runs.update(session.key, ({ due }) => ({ due: due ?? COMPLETED }))
      return { text: 'Accepted.', details: { result, summary: 'accepted' } }
    }
  },
}
