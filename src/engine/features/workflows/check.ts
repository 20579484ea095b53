import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { Profile, Run } from '../../../protocol/runs'
import { findGraphFault, type Step, stepsSchema } from '../../../protocol/workflows'
import { ceilingBelow } from '../../config/agents/tool-choice'
import type { Config } from '../../config/config'
import type { Caller } from '../../runtime/profile'
import type { Session } from '../../runtime/session'
import { Malformed } from '../../runtime/tool'
import { type JobParts, jobProfile } from '../delegation/launch'
import { completedRun } from '../delegation/reports'
import { fillCommands } from './shell-words'
import { ITEM } from './step-jobs'

/** Says which step is at fault, so that a file's reader can name the line. */
export class StepFault extends Refusal {
  constructor(
    readonly index: number,
    message: string,
  ) {
    super(message)
  }
}

/** Refuses steps that could not run as `caller`'s, beside the `existing` steps of their workflow. Starts nothing. */
export async function checkSteps(
  parts: JobParts,
  caller: Caller | Run,
  steps: Step[],
  existing: Step[] = [],
): Promise<void> {
  const fault = findGraphFault(
    steps,
    existing.map(({ id }) => id),
  )
  if (fault) throw new StepFault(fault.index, fault.message)
  for (const [index, step] of steps.entries()) {
    try {
      await jobProfile(parts, caller, step)
      if (step.forEach) fillCommands(step, ITEM, () => '')
      if ('tree' in caller) for (const id of step.reports ?? []) completedRun(parts.store, caller, id)
      const source = [...existing, ...steps].find(({ id }) => id === step.forEach?.split('.', 1)[0])
      if (source && !(await jobProfile(parts, caller, source)).outputSchema) {
        throw new Refusal(`forEach goes through the result of "${source.id}", so that step needs an outputSchema.`)
      }
    } catch (error) {
      throw error instanceof Refusal ? new StepFault(index, `Step "${step.id}": ${error.message}`) : error
    }
  }
}

/**
 * Steps that the step `adder` adds run beside it, where its limits would not reach them. So they get no tool that its own
 * child could not have, and are refused if they would escape its rules or its being read-only.
 */
export async function confineSteps(parts: JobParts, adder: Run, workflow: Run, steps: Step[]): Promise<Step[]> {
  const { readOnly, rules } = adder.profile
  const confine = async (step: Step): Promise<Step> => {
    const [allowed, given] = await Promise.all([jobProfile(parts, adder, step), jobProfile(parts, workflow, step)])
    const keepsRules = [{}, workflow.profile.rules, given.rules].some((set) => isDeepStrictEqual(set, rules))
    const isWider = given.tools.some((tool) => !allowed.tools.includes(tool))
    const confined = isWider ? { ...given, tools: allowed.tools } : given
    if (!keepsRules || (readOnly && !given.readOnly) || (isWider && step.fork) || passesOnMore(confined, allowed))
      throw new Refusal(`Step "${step.id}" would run outside your limits. Use a subagent for it instead.`)
    return isWider ? { ...step, tools: allowed.tools.length ? allowed.tools : ['none'] } : step
  }
  return Promise.all(steps.map(confine))
}

/** A run that can only delegate hands its children tools that it does not have itself. */
function passesOnMore(given: Profile, allowed: Profile): boolean {
  const [most, bound] = [ceilingBelow(given), ceilingBelow(allowed)]
  if (!bound || !given.tools.includes('subagent')) return false
  return !most || most.some((tool) => !bound.includes(tool))
}

/** The checks that can be judged before their steps are ready: those whose line and folder are known. */
export async function knownChecks(session: Session, steps: Step[]) {
  const known = steps.filter((step) => (step.check || step.agent) && !step.cwd && !step.check?.match(ITEM))
  const caller = session.run()
  const profiles = await Promise.all(
    known.map((step) => jobProfile(session.runtime, caller, step).catch(() => undefined)),
  )
  return profiles.flatMap((profile) => (profile?.check ? { check: profile.check, profile, cwd: caller.cwd } : []))
}

export function assertRoom(config: Config, project: string, size: number): void {
  const { maxSteps } = config.settings(project).workflows
  if (maxSteps && size > maxSteps)
    throw new Refusal(`That makes ${size} steps, and a workflow can have ${maxSteps} (workflows.maxSteps).`)
}

/** A planner's result must start unchanged as its caller's workflow. */
export async function checkPlan(session: Session, result: unknown): Promise<void> {
  const { runtime, store } = session
  const { parent, profile } = session.run()
  if (
    !parent ||
    profile.agent !== 'planner' ||
    !(profile.outputSchema?.required as string[] | undefined)?.includes('steps')
  )
    return
  const plan = z.object({ steps: stepsSchema }).safeParse(result)
  const reject = (problem: string): never => {
    throw new Malformed(`The workflow cannot be started. Fix it and submit again.\n${problem}`)
  }
  const { steps } = plan.success ? plan.data : reject(z.prettifyError(plan.error))
  await checkSteps(runtime, store.runs.get(parent), steps).catch((error) => reject(messageOf(error)))
}
