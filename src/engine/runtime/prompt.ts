import { hash } from 'node:crypto'
import type { Prompt, ToolDefinition, UserMessage } from '../../protocol/messages'
import type { Profile, Run } from '../../protocol/runs'
import { isRecord } from '../../system/documents'
import { type Instructions, ownInstructions } from '../../system/instructions'
import type { Config } from '../config/config'
import { resource } from '../config/resources'
import { fromApp } from './notices'
import { barredByRules } from './run-policy'
import type { Parts } from './runtime'
import { plainDefinition, toolNames } from './tool'

/** Where and as what a run works. */
export interface RunContext {
  profile: Profile
  project: string
  root: string
  cwd: string
  child: boolean
}

/** What an epoch needs that cannot be worked out inside a write. */
export interface BuiltPrompt {
  prompt: Prompt
  /** Digest of the project's instructions in it. */
  instructions: string
  contextWindow: number
}

/** Holds nothing particular to one run, such as its id or the date, so that siblings share a cached prefix. */
export async function buildPrompt(
  parts: Parts<'config' | 'features' | 'hosts'>,
  context: RunContext,
): Promise<BuiltPrompt> {
  const { profile, project, child } = context
  const [instructions, tools, { model }] = await Promise.all([
    allInstructions(parts, context),
    defineTools(parts, context),
    parts.config.models.resolve(profile.model, project),
  ])
  const sections = [
    !profile.replacesPrompt && resource('prompts/base'),
    child ? resource('prompts/child') : !profile.replacesPrompt && resource('prompts/conversation'),
    profile.tools.includes('subagent') && resource('prompts/delegation'),
    profile.supervise && resource('prompts/supervise'),
    ...parts.features.all.flatMap(({ installedTools }) => installedTools?.instructions(context) ?? []),
    ...instructions,
    ...profile.instructions,
    profile.outputSchema && 'Give your final answer by calling `submit`.',
  ]
  const system = withoutSecrets(parts.config, sections.filter(Boolean))
  return { prompt: { system, tools }, instructions: digestOf(instructions), contextWindow: model.contextWindow }
}

/** Nobody approves what an `AGENTS.md` sends. */
export function withoutSecrets(config: Config, sections: unknown[]): string {
  return config.redact(config.redactUnapproved(sections.join('\n\n'), []))
}

/** The tools of a profile as its model is told of them. */
async function defineTools(parts: Parts<'config' | 'features'>, context: RunContext): Promise<ToolDefinition[]> {
  const define = (name: string) => {
    const tool = parts.features.tool(name)
    if (!tool) return []
    const plain = parts.features.builtInTools.has(name)
      ? plainDefinition(name, tool)
      : { name, description: '', parameters: {} }
    return tool.define?.(plain, parts.config, context) ?? plain
  }
  const defined = await Promise.all(parts.features.offered(toolNames(context.profile)).flatMap(define))
  return defined.map((tool) => ({ ...tool, parameters: withChoicesTyped(tool.parameters) }))
}

/** Moonshot, and Gemini behind a gateway, refuse a whole request for an `enum` of strings that states no type. */
function withChoicesTyped(schema: Record<string, unknown>): Record<string, unknown> {
  const visit = (part: unknown): unknown =>
    Array.isArray(part) ? part.map(visit) : isRecord(part) ? withChoicesTyped(part) : part
  const typed = { ...schema }
  for (const keyword of ['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf']) {
    if (keyword in schema) typed[keyword] = visit(schema[keyword])
  }
  for (const keyword of ['properties', '$defs', 'definitions']) {
    const named = schema[keyword]
    if (isRecord(named))
      typed[keyword] = Object.fromEntries(Object.entries(named).map(([name, part]) => [name, visit(part)]))
  }
  if (Array.isArray(schema.enum) && schema.enum.every((choice) => typeof choice === 'string')) typed.type ??= 'string'
  return typed
}

/** The person's own instructions, then the project's. With `touched`, only those that these paths add. */
export async function findInstructions(
  parts: Parts<'config' | 'hosts'>,
  place: Pick<Run, 'project' | 'root' | 'cwd'>,
  touched?: string[],
): Promise<Instructions> {
  const { config, hosts } = parts
  const query = { project: place.root, cwd: place.cwd, touched }
  const [project, own] = await Promise.all([
    hosts.sharedQuery('instructions', query),
    ownInstructions(config.home, config.userHome, query),
  ])
  const all = [
    ...own.sections,
    ...project.sections.filter(({ file }) => !own.sections.some((one) => one.file === file)),
  ]
  const imports = project.sections.flatMap(({ file, imported }) => (imported ? file : []))
  const barred = await barredByRules(parts, place, imports)
  return {
    sections: all.filter(({ file }) => !barred.includes(file)),
    skipped: [
      ...own.skipped,
      ...project.skipped,
      ...barred.map((file) => `${file} was not imported: a rule keeps it from being read.`),
    ],
  }
}

async function allInstructions(parts: Parts<'config' | 'hosts'>, place: Pick<Run, 'project' | 'root' | 'cwd'>) {
  return (await findInstructions(parts, place)).sections.map(({ text }) => text)
}

function digestOf(instructions: string[]): string {
  return hash('sha256', JSON.stringify(instructions), 'base64url')
}

const INTRODUCTION = fromApp("The project's instructions have changed. These replace the earlier ones.")

/** What was sent never changes, so an edited `AGENTS.md` reaches a run under way as a message. */
export async function instructionChanges(
  parts: Parts<'store' | 'config' | 'hosts'>,
  run: Run,
): Promise<UserMessage | undefined> {
  if (run.profileChanged) return undefined
  const { store, config } = parts
  const { messages } = store
  const files = await allInstructions(parts, run)
  const text = `${INTRODUCTION}\n\n${withoutSecrets(config, files) || 'There are none any more.'}`
  const told = messages.latestContext(run.key, run.epoch, INTRODUCTION)
  const isKnown = told === undefined ? digestOf(files) === messages.epoch(run.epoch).instructions : told === text
  return isKnown ? undefined : { role: 'user', source: 'context', text }
}
