import { z } from 'zod'
import { attemptFields } from './attempts'
import { checkFields } from './checks'

export const isolationSchema = z.enum(['worktree', 'none'])
export type Isolation = z.infer<typeof isolationSchema>

/** What a child is to do, and how it is set up. The descriptions are for the model. */
export const jobSchema = z.strictObject({
  task: z.string().trim().min(1).describe('The goal, the inputs, the constraints and the report that you want'),
  label: z.string().optional().describe('A short name, such as retry-scan'),
  agent: z.string().optional().describe('Omitted: a copy of you'),
  instructions: z.string().optional().describe('Added to its system prompt'),
  tools: z
    .array(z.string())
    .optional()
    .describe(
      'Allowlist, within the agent\'s own tools; * patterns; ["none"]. It can delegate only if this names subagent',
    ),
  model: z.string().optional().describe('provider/model or a unique fragment, with an optional :thinking level'),
  cwd: z.string().optional().describe('Its working directory'),
  fork: z.boolean().optional().describe('Start from your history. Takes no agent, model, tools, cwd or instructions'),
  reports: z.array(z.string()).optional().describe('Ids of completed runs whose reports it gets word for word'),
  isolation: isolationSchema
    .optional()
    .describe('worktree: it edits a git worktree of its own, which you apply afterwards'),
  machine: z.string().optional().describe('Where it works, isolated: a listed machine, any, or local'),
  outputSchema: z.record(z.string(), z.unknown()).optional().describe('JSON Schema that its result must fit'),
  ...checkFields,
  ...attemptFields,
})
export type Job = z.infer<typeof jobSchema>
