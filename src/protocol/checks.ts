import { z } from 'zod'
import type { Thinking } from './models'

export const MAX_CHECK_TRIES = 20

export const commandSchema = z.string().trim().min(1).max(100_000)

/** As a call, a step or an agent gives them. The descriptions are for the model. */
export const checkFields = {
  check: commandSchema.optional().describe('A command that must pass before it finishes. Failures go back to it'),
  checkTries: z.int().min(1).max(MAX_CHECK_TRIES).optional().describe('Default 3'),
  escalate: z.string().min(1).optional().describe('Model to switch to after a failed check'),
}

/** How far the person's answer to a card reaches. One for a sandboxed command lapses if the sandbox is gone. */
export type Consent = 'sandboxed' | 'anywhere'

/** A command that must pass before a run is `completed`. */
export interface Check {
  command: string
  tries: number
  escalate?: { model: string; thinking?: Thinking }
  /** Absent until it has been judged. `unasked`: it needed no approval then. */
  cleared?: Consent | 'unasked'
}

/** What the engine has seen of a run's check. Nothing that a model says gets in here. */
export interface CheckVerdict {
  command: string
  /**
   * `pending`: it has not run on the present work. `failed` stays while the run works on its next try. `outdated`: it
   * passed, and the run's files were changed after the run had ended.
   */
  state: 'pending' | 'running' | 'passed' | 'failed' | 'outdated'
  /** How often it has run to its end since the run was last set to work. */
  tries: number
  /** Of the latest try, redacted. */
  output: string
  /** Reasons to doubt a pass, such as `removed 2 test files`. */
  flags: { text: string; paths: string[] }[]
  /** The model that it had before it was escalated. */
  escalatedFrom?: string
}

/** Such as `check passed, removed 2 test files`. */
export function checkNote(check: CheckVerdict, live = false): string {
  return [`check ${describeCheck(check, live)}`, ...check.flags.map(({ text }) => text)].join(', ')
}

/** Such as `passed on try 2`. A run that is not `live` will not get to a check that is still due. */
export function describeCheck({ state, tries }: Pick<CheckVerdict, 'state' | 'tries'>, live = false): string {
  if (state === 'passed') return tries > 1 ? `passed on try ${tries}` : 'passed'
  if (state === 'failed') return tries > 1 ? `failed ${tries} times` : 'failed'
  if (state === 'outdated') return 'out of date'
  return live ? state : 'not run'
}
