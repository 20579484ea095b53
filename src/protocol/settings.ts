import { z } from 'zod'
import { ANY_MACHINE, THIS_MACHINE } from './machines'
import { MODEL_APIS, THINKING_LEVELS } from './models'
import { MODES } from './permissions'

/** A setting's label and hint, from which the form, the JSON Schema and the manual's table are made. */
function about<T extends z.ZodType>(schema: T, title: string, description: string): T {
  return schema.meta({ title, description })
}

/** The type of a setting that `personal` has marked. */
export type Personal = { personal: true }
const personalSettings = z.registry()

/**
 * Marks a setting that can widen access or send data somewhere. It then counts only in the person's own config, at any depth
 * of the schema: a project's value is ignored, and is listed as such. Wrap it around `about`.
 */
function personal<T extends z.ZodType>(schema: T): T & Personal {
  const marked = schema.meta({ ...schema.meta(), description: `${schema.description} Counts only in your own config.` })
  personalSettings.add(marked)
  return marked as T & Personal
}

export function isPersonal(schema: z.ZodType): boolean {
  return personalSettings.has(schema)
}

const action = z.enum(['allow', 'ask', 'deny'])
const patterns = z.record(z.string(), action).superRefine((rules, context) => {
  const keys = Object.keys(rules)
  // JavaScript moves such keys to the front, where a later rule would beat them.
  for (const key of keys.length > 1 ? keys.filter((key) => /^(0|[1-9]\d*)$/.test(key)) : []) {
    context.addIssue({ code: 'custom', path: [key], message: `A number cannot keep its place. Write "${key}*".` })
  }
})
export const ruleSetSchema = z.record(z.string(), z.union([action, patterns]))

const dollars = z.number().min(0)
const count = (value: number) => z.int().min(0).default(value)
const text = z.string().min(1)
const address = z.url({ protocol: /^https?$/, error: 'Expected an address that starts with http:// or https://' })
const variables = z.record(z.string(), z.string()).default({})

const cost = z.strictObject({
  input: about(dollars, 'Input price', 'Dollars per million input tokens.'),
  output: about(dollars, 'Output price', 'Dollars per million output tokens.'),
  cacheRead: about(dollars.optional(), 'Cache read price', 'Per million tokens. Left out, the input price.'),
  cacheWrite: about(dollars.optional(), 'Cache write price', 'Per million tokens. Left out, the input price.'),
})

const model = z.strictObject({
  id: about(text, 'Model id', 'As the server knows it.'),
  name: about(z.string().optional(), 'Name', 'Shown in place of the id.'),
  contextWindow: about(
    z.int().positive().optional(),
    'Context window',
    "In tokens. Left out, that of the provider's most similar model, or 128,000.",
  ),
  maxTokens: about(
    z.int().positive().optional(),
    'Longest reply',
    'In tokens. Left out, at most 64,000, or 8,192 for a model that the catalogue lacks.',
  ),
  reasoning: about(
    z.boolean().optional(),
    'Thinks',
    'Whether it takes a thinking level. Left out on a server of your own, it does not.',
  ),
  vision: about(z.boolean().optional(), 'Sees images', 'Whether it takes images. Left out, it does.'),
  cost: about(cost.optional(), 'Price', 'Without one, its cost is shown as unknown.'),
})

const provider = z.strictObject({
  api: about(z.enum(MODEL_APIS).optional(), 'API', 'The protocol that the server speaks.'),
  baseUrl: about(address.optional(), 'Address', 'Where requests go.'),
  apiKey: about(z.string().optional(), 'Key', 'The key, or {env:NAME} to read it from a variable.'),
  signInUrl: about(
    address.optional(),
    'Sign-in address',
    'For ChatGPT and OpenRouter: a stand-in for their sign-in site.',
  ),
  models: about(z.array(model).default([]), 'Models', 'Added to, or laid over, those of the catalogue.'),
})

const subagents = z.strictObject({
  forksPerTask: about(
    count(16),
    'Forks per task',
    'The most forks an agent may make of a task or conversation. 0 lifts the limit.',
  ),
  maxRunning: about(count(16), 'Running at once', 'The rest wait in a queue. A parent that only waits holds no place.'),
  maxPerMessage: about(
    count(200),
    'Subagents per message',
    'Counted over the whole tree that one message of yours sets off.',
  ),
  maxDepth: about(count(3), 'Nesting depth', 'How many levels of subagents may lie below a conversation.'),
  budgetUsd: about(
    dollars.default(10),
    'Budget per message',
    'The whole tree pauses and asks you when it has spent this. Messages sent while it works share the amount.',
  ),
  budgetTokens: about(
    count(50_000_000),
    'Tokens per message',
    'The same in tokens, which also holds for models with no price. Cache reads count at a tenth.',
  ),
  maxSteps: about(count(200), 'Steps per subagent', 'After this many model turns a subagent sums up and stops.'),
  checkTimeoutSeconds: about(
    z.int().min(1).max(86_400).default(600),
    'Time for a check',
    'In seconds. A check or a command step that takes longer is stopped, and has failed.',
  ),
  fork: about(z.boolean().default(true), 'Let agents fork', 'You can fork a conversation yourself either way.'),
  model: about(text.nullable().default(null), 'Subagent model', "Used when none is named. Unset, the caller's."),
  thinking: about(
    z.enum(THINKING_LEVELS).nullable().default(null),
    'Subagent thinking',
    "Used when no level is named. Unset, the caller's.",
  ),
  models: about(z.array(text).default([]), 'Models on offer', 'If any are listed, agents may pick only these.'),
  systemPromptMode: about(
    z.enum(['append', 'replace']).default('append'),
    'Agent instructions',
    'Whether they are added to the standard system prompt or replace it.',
  ),
  backgroundNotify: about(
    z.enum(['trigger', 'context']).default('trigger'),
    'Background reports',
    'With trigger they wake an idle parent. With context they wait for its next turn.',
  ),
  machine: personal(
    about(text.nullable().default(null), 'Subagent machine', 'Used when none is named: one of your machines, or any.'),
  ),
  processes: about(
    z.enum(['shared', 'dedicated']).default('shared'),
    'Processes',
    'Dedicated gives each subagent a process of its own, and takes more memory.',
  ),
})

const workflows = z.strictObject({
  approve: about(
    z.boolean().default(true),
    'Ask before a workflow starts',
    'You see its steps and can edit them first.',
  ),
  growthWithoutAsking: about(
    count(4),
    'Steps added without asking',
    'Forked and added steps beyond this need your approval.',
  ),
  maxSteps: about(count(200), 'Steps per workflow', 'Each item of a repeated step counts. 0 lifts the limit.'),
})

const titles = z.strictObject({
  enabled: about(
    z.boolean().default(true),
    'Write titles',
    "One small request to a cheap model of the conversation's provider. Otherwise its first words are its title.",
  ),
  model: about(text.optional(), 'Title model', 'Used for the conversations of its own provider. Unset, the cheapest.'),
})

const history = z.strictObject({
  keepDays: about(
    count(0),
    'Days to keep conversations',
    'Older ones are deleted unless they are pinned. 0 keeps all.',
  ),
})

const remote = z.strictObject({
  enabled: about(z.boolean().default(false), 'Serve this window', 'Paired browsers and phones can then open it.'),
  host: about(text.default('127.0.0.1'), 'Listen on', 'Any address beyond this computer needs a certificate.'),
  port: about(z.int().min(0).max(65_535).default(7433), 'Port', '0 picks a free one. A pairing holds for one port.'),
  publicUrl: about(address.optional(), 'Public address', 'Where a tunnel offers the page. Links then lead there.'),
  cert: about(text.optional(), 'Certificate', 'The full path of a PEM file, for serving with TLS.'),
  key: about(text.optional(), 'Private key', "The full path of the certificate's key."),
})

const worktree = z.strictObject({
  dependencies: about(
    z.boolean().default(true),
    'Bring dependencies along',
    'Installed packages, Python environments and hooks.',
  ),
  copy: about(z.array(text).default([]), 'Other paths to bring along', 'Ignored by git, but needed to work.'),
  setup: about(z.string().nullable().default(null), 'Set-up command', 'Runs first in each new worktree.'),
})

const sandbox = z.strictObject({
  env: about(
    z.array(z.string().regex(/^[^=\s*]+$/, 'Give the name of one variable, such as NPM_TOKEN')).default([]),
    'Variables to pass',
    'Commands that run without your approval get these although they hold secrets.',
  ),
})

const program = {
  args: about(z.array(z.string()).default([]), 'Arguments', 'Passed to the command as they are.'),
  env: about(variables, 'Variables', 'Added to the environment of the command.'),
}

/** Keys that entries pasted from other programs carry. */
export const mcpSwitches = {
  type: about(
    text
      .refine((type) => type !== 'sse', 'The old SSE transport is not supported: use the streamable HTTP address')
      .optional(),
    'Transport',
    'Such as stdio or http. Not needed: it follows from the command or address.',
  ),
  enabled: about(z.boolean().optional(), 'Enabled', 'With false, the server is not used.'),
  disabled: about(z.boolean().optional(), 'Disabled', 'With true, the server is not used.'),
}

export function isSwitchedOff({ enabled, disabled }: Record<string, unknown>): boolean {
  return enabled === false || disabled === true
}

export const oauthClient = z.object({
  clientId: about(text.optional(), 'Client id', 'Of the app that you registered with the server.'),
  callbackPort: about(z.int().min(1).max(65_535).optional(), 'Callback port', 'As in http://localhost:PORT/callback.'),
})

const mcpServer = z
  .strictObject({
    command: about(text.optional(), 'Command', 'Starts a local server.'),
    ...program,
    url: about(text.optional(), 'Address', 'Reaches a remote server.'),
    headers: about(variables, 'Headers', 'Sent with each request to the address.'),
    oauth: about(oauthClient.optional(), 'Sign-in', 'Only for a server that does not register apps by itself.'),
    ...mcpSwitches,
  })
  .refine((server) => !server.command !== !server.url, 'Give either "command" or "url".')

const externalAgent = z.strictObject({
  command: about(text, 'Command', 'Starts the agent.'),
  ...program,
  description: about(z.string().optional(), 'Description', 'Tells the delegating agent when to use it.'),
})

/** In Claude Code's format. What it has beyond commands is let through, and listed as skipped. */
const hookGroup = z.looseObject({
  matcher: about(z.string().optional(), 'Matcher', 'The tools or agents that it is for, such as Edit|Write.'),
  hooks: about(z.array(z.looseObject({})), 'Commands', 'Each has a command, and may have a timeout in seconds.'),
})

const machine = z
  .strictObject({
    ssh: about(
      z.union([text, z.array(text).min(1)]).optional(),
      'SSH host',
      'Such as dev@box, or a list of ssh arguments with the host last.',
    ),
    slurm: about(z.array(text).optional(), 'Slurm arguments', 'For srun, which runs on the SSH host if there is one.'),
    command: about(
      z.array(text).min(1).optional(),
      'Command',
      'Any prefix that runs a program on its stdin and stdout.',
    ),
    slots: about(z.int().min(1).default(4), 'Slots', 'How many subagents work there at once.'),
    node: about(text.optional(), 'Node', 'The path of Node 22 or later there, if it is not on the PATH.'),
    setup: about(text.optional(), 'Set-up command', 'Installs dependencies there, once for each set of lock files.'),
    env: about(variables, 'Variables', 'Added to the environment of commands there.'),
    description: about(z.string().optional(), 'Description', 'Tells the delegating agent when to use it.'),
  })
  .refine(({ ssh, slurm, command }) => !command !== !(ssh || slurm), 'Give "ssh", "slurm" or both, or else "command".')

const machines = z
  .record(z.string(), machine)
  .superRefine((all, context) => {
    for (const name of Object.keys(all)) {
      if (/^\w[\w.-]*$/.test(name) && name !== ANY_MACHINE && name !== THIS_MACHINE) continue
      const message = 'A name has letters, digits, ".", "-" and "_", and is not "any" or "local".'
      context.addIssue({ code: 'custom', path: [name], message })
    }
  })
  .default({})

const named = <T extends z.ZodType>(entry: T) => z.record(z.string(), entry).default({})

export const settingsSchema = z.strictObject({
  $schema: about(z.string().optional(), 'Schema', 'Lets an editor complete and check this file.'),
  model: about(text.optional(), 'Model', 'For new conversations: provider/model[:thinking], or a fragment.'),
  fallbackModel: personal(
    about(
      text.optional(),
      'Fallback model',
      'Takes over a run whose own model has been out of service for 45 seconds.',
    ),
  ),
  titles: personal(about(titles.prefault({}), 'Titles', 'How conversations and forks are named.')),
  providers: personal(about(named(provider), 'Providers', 'Your own servers, and changes to built-in providers.')),
  mode: about(z.enum(MODES).default('ask'), 'Mode', 'What agents may do where no rule matches.'),
  permission: about(
    ruleSetSchema.default({}),
    'Rules',
    'Allow, ask or deny, by tool and pattern. The last match wins.',
  ),
  sandbox: personal(about(sandbox.prefault({}), 'Sandbox', 'What sandboxed commands are given.')),
  agent: about(named(z.unknown()), 'Agents', 'Agent definitions, by name.'),
  subagents: about(subagents.prefault({}), 'Subagents', 'In these limits 0 means unlimited.'),
  workflows: about(workflows.prefault({}), 'Workflows', 'Graphs of steps that subagents carry out.'),
  worktree: about(worktree.prefault({}), 'Worktrees', 'How the folder of an isolated subagent is prepared.'),
  pluginOptions: personal(
    about(
      z.record(z.string(), z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]))).default({}),
      'Plugin options',
      'By plugin, the values that its MCP servers ask for. Give a secret as {env:NAME}.',
    ),
  ),
  mcp: about(named(mcpServer), 'MCP servers', 'Servers that bring tools, by name.'),
  hooks: about(named(z.array(hookGroup)), 'Hooks', 'Commands that run at events such as PreToolUse, by event.'),
  acp: about(named(externalAgent), 'External agents', 'Programs that speak the Agent Client Protocol, by name.'),
  machines: personal(about(machines, 'Machines', 'Other computers on which subagents can work, by name.')),
  history: personal(about(history.prefault({}), 'History', 'What is kept of past conversations.')),
  remote: personal(about(remote.prefault({}), 'Remote access', 'How the page is served to other devices.')),
  notify: personal(
    about(address.optional(), 'Notify', 'An ntfy topic that gets a post when a request waits unseen or the work ends.'),
  ),
  renewCache: about(
    z.boolean().default(true),
    'Keep prompt caches warm',
    'While a run waits, small requests renew its cache, which costs less than writing it again.',
  ),
  idleTimeoutSeconds: about(
    z.number().positive().max(86_400).default(300),
    'Provider time-out',
    'Seconds that a provider may go without progress before the request is tried again.',
  ),
  theme: about(
    z.enum(['system', 'light', 'dark']).default('system'),
    'Theme',
    'Light, dark, or as your system is set.',
  ),
})

export type Settings = z.infer<typeof settingsSchema>
export type MachineSettings = z.infer<typeof machine>
export type ProviderSettings = z.infer<typeof provider>
export type ModelSettings = z.infer<typeof model>
