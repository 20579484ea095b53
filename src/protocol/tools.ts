import { z } from 'zod'

const path = z.string().min(1)
const folder = z.string().optional().describe('Default: the working directory')

/** Inputs of the tools that run in a host. Unknown fields are dropped: models add harmless ones. */
export const hostToolInputs = {
  read: z.object({
    path,
    offset: z.int().min(0).optional().describe('First line, counted from 1'),
    limit: z.int().min(1).optional().describe('Most lines to return'),
    unredacted: z.boolean().optional().describe('Ask the person to show secrets too'),
  }),
  write: z.object({ path, content: z.string() }),
  edit: z.object({
    path,
    old: z.string().min(1),
    new: z.string(),
    all: z.boolean().optional().describe('Replace every occurrence'),
  }),
  ls: z.object({ path: folder }),
  find: z.object({
    pattern: z.string().min(1).describe('Glob, such as src/**/*.ts'),
    path: folder,
  }),
  grep: z.object({
    pattern: z.string().min(1).describe('Regular expression'),
    path: folder,
    glob: z.string().optional().describe('Search only files that match'),
    context: z.int().min(0).max(50).optional().describe('Lines around each match'),
    filesOnly: z.boolean().optional(),
  }),
  bash: z
    .object({
      command: z.string().min(1).max(100_000).optional(),
      timeoutSeconds: z.number().positive().max(86_400).optional().describe('Default 120'),
      background: z.boolean().optional().describe('Return a job id and the first output'),
      unsandboxed: z.boolean().optional().describe('Ask to run outside the sandbox'),
      job: z.string().optional().describe("In place of command: read this job's new output"),
      waitSeconds: z.number().min(0).max(3600).optional().describe('With job: wait this long for its end'),
      stop: z.boolean().optional().describe('With job: end it'),
    })
    .refine((input) => (input.command === undefined) !== (input.job === undefined), 'Give either command or job'),
  fetch: z.object({ url: z.url({ protocol: /^https?$/ }) }),
}

export type HostToolName = keyof typeof hostToolInputs
export type HostToolInput<N extends HostToolName> = z.infer<(typeof hostToolInputs)[N]>
