import { z } from 'zod'
import { messageOf } from '../../../protocol/errors'
import { stepsSchema } from '../../../protocol/workflows'
import { COMPLETED } from '../../runtime/outcome'
import type { Session } from '../../runtime/session'
import { parsedIfJson } from '../../runtime/tidy-input'
import { Malformed, type Tool } from '../../runtime/tool'
import { checkSteps } from '../workflows/check'
import { checkFor } from './output-schema'

const input = z.object({ result: z.json() })

/** A planner's result must start unchanged as its caller's workflow. */
async function checkPlan(session: Session, result: unknown): Promise<void> {
  const { core } = session
  const { parent, profile } = session.run()
  if (!parent || !(profile.outputSchema?.required as string[] | undefined)?.includes('steps')) return
  const plan = z.object({ steps: stepsSchema }).safeParse(result)
  const reject = (problem: string): never => {
    throw new Malformed(`The workflow cannot be started. Fix it and submit again.\n${problem}`)
  }
  const { steps } = plan.success ? plan.data : reject(z.prettifyError(plan.error))
  await checkSteps(core, core.store.runs.get(parent), steps).catch((error) => reject(messageOf(error)))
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
    // Smaller models often hand in an object as a string of JSON.
    const result = check(given.result) && typeof given.result === 'string' ? parsedIfJson(given.result) : given.result
    const problems = check(result)
    if (problems) throw new Malformed(`The result does not fit the schema. Fix it and submit again.\n${problems}`)
    if (session.run().profile.agent === 'planner') await checkPlan(session, result)
    return () => {
      session.core.store.runs.update(session.key, ({ pendingOutcome }) => ({
        pendingOutcome: pendingOutcome ?? COMPLETED,
      }))
      return { text: 'Accepted.', details: { result, summary: 'accepted' } }
    }
  },
}
