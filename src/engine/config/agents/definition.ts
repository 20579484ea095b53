import { type Agent, DEFAULT_AGENT } from '../../../protocol/agents'
import { MAX_CHECK_TRIES } from '../../../protocol/checks'
import { THINKING_LEVELS } from '../../../protocol/models'
import { oneLine, stripEscapes } from '../../../protocol/text'
import { deadRules, describeDeadRule } from '../rules/dead-rules'
import { toolName } from '../rules/tool-names'
import { Fields, type InvalidValue, itemsOf } from './fields'
import { readRules, readTools, toRuleSet } from './rights'

/** Where a definition was found. */
export interface Origin {
  source: string
  /** A project's definition overrides the user's. */
  inProject: boolean
  /** The file's name or the config key. */
  name: string
  file?: string
  plugin?: { name: string; root: string }
}

export interface Definition {
  agent: Agent
  origin: Origin
  disabled: boolean
  /** The values that were left out. */
  invalidValues?: InvalidValue[]
}

/** Written for Offshoot, not imported from another program. */
export function isNative({ source }: Pick<Origin, 'source'>): boolean {
  return source === 'built-in' || source === 'user' || source === 'project'
}

/** In place of the built-in, it would leave new conversations with no agent. */
export function displacesLead({ name, mode }: Agent): boolean {
  return name === DEFAULT_AGENT && mode === 'subagent'
}

/**
 * Makes an agent from the values of any source. What does not fit is left out with a warning.
 * A native definition named like one of `builtIns` replaces it, and falls back on it for what it leaves out.
 */
export function define(
  origin: Origin,
  values: Record<string, unknown>,
  body: string,
  builtIns: readonly Agent[],
): Definition {
  const fields = new Fields(values)
  const { source, file, plugin } = origin
  const native = isNative(origin)
  // Claude Code, Codex and pi have neither modes nor rule sets; in their files those keys mean something else.
  const hasModesAndRules = native || source === 'opencode' || source === 'plugin'
  const name = oneLine((source !== 'opencode' && fields.text('name')) || origin.name, 100)
  const replaced = native ? builtIns.find((agent) => agent.name === name.toLowerCase()) : undefined
  const written = body || fields.text('prompt') || ''
  const prompt = plugin ? written.replace(/\$\{CLAUDE_PLUGIN_ROOT\}/g, () => plugin.root) : written
  const { rules, ...tools } = readTools(fields)
  const mode = hasModesAndRules ? fields.choice('mode', ['primary', 'subagent', 'all']) : 'subagent'
  const list = (field: 'plugins' | 'skills') => (fields.raw(field) ? itemsOf(fields.raw(field)) : undefined)
  if (native) fields.warnings.push(...fields.unknownKeys.map((key) => `"${key}" is not a field of an agent.`))
  const writtenRules = hasModesAndRules ? readRules(fields.raw('permission'), fields.warnings) : []
  // Another program's file rightly has rules for that program's own tools, such as `todowrite`.
  const ruleWarnings = deadRules([...writtenRules, ...rules])
    .filter(({ tool }) => native || toolName(tool) || /\s/.test(tool))
    .map(describeDeadRule)
  fields.warnings.push(...ruleWarnings)

  const agent: Agent = {
    name: replaced?.name ?? name,
    description: readDescription(fields) || replaced?.description || firstSentence(prompt),
    mode: mode ?? replaced?.mode ?? (plugin ? 'subagent' : 'all'),
    source,
    plugin: plugin?.name,
    file,
    prompt: prompt || replaced?.prompt || '',
    systemPromptMode: fields.choice('systemPromptMode', ['append', 'replace']),
    ...readModel(fields),
    temperature: fields.number('temperature', 'a number from 0 to 2', (value) => value >= 0 && value <= 2),
    topP: fields.number('topP', 'a number from 0 to 1', (value) => value >= 0 && value <= 1),
    maxSteps: fields.number('maxSteps', 'a whole number above 0', (value) => Number.isInteger(value) && value > 0),
    ...tools,
    permission: toRuleSet([...writtenRules, ...rules]),
    readOnly:
      replaced?.readOnly || fields.flag('readOnly') || /^(?:read-only|plan)$/i.test(fields.text('sandbox') ?? ''),
    role: replaced?.role ?? false,
    // A role's schema belongs to its prompt: other instructions may ask for another kind of answer.
    outputSchema: native ? (fields.record('outputSchema') ?? (prompt ? undefined : replaced?.outputSchema)) : undefined,
    machine: fields.text('machine'),
    isolation: fields.choice('isolation', ['worktree']),
    check: fields.text('check'),
    checkTries: fields.number(
      'checkTries',
      `a whole number from 1 to ${MAX_CHECK_TRIES}`,
      (value) => Number.isInteger(value) && value > 0 && value <= MAX_CHECK_TRIES,
    ),
    escalate: fields.text('escalate'),
    plugins: list('plugins'),
    skills: list('skills'),
    hidden: fields.flag('hidden'),
    color: fields.text('color'),
    warnings: fields.warnings,
    ...(ruleWarnings.length > 0 && { ruleWarnings }),
  }
  // Other programs hand an agent its skills unasked, where we need a tool for that.
  const needsSkillTool = !native && agent.skills?.length && !agent.withoutTools.includes('skill')
  if (needsSkillTool && agent.tools && !agent.tools.includes('skill')) agent.tools.push('skill')
  return { agent, origin, disabled: fields.flag('disable'), invalidValues: fields.invalidValues }
}

/** Stands for a definition that could not be read, so that the person sees why. */
export function unusable(origin: Origin, reason: string): Definition {
  const definition = define(origin, { tools: [], hidden: true }, '', [])
  definition.agent.unusable = true
  definition.agent.warnings.push(`${origin.file ?? `The config entry "${origin.name}"`} was not loaded: ${reason}.`)
  return definition
}

function readDescription(fields: Fields): string {
  return stripEscapes(fields.text('description') ?? '')
    .replace(/\\{1,2}n/g, '\n')
    .trim()
}

export function firstSentence(prompt: string): string {
  return oneLine(/^[^#\s].*/m.exec(prompt)?.[0] ?? prompt, 200)
}

function readModel(fields: Fields): Pick<Agent, 'model' | 'thinking'> {
  // OpenCode writes a level as `#high`, and Claude Code a long context as `[1m]`.
  const [written = '', variant] = (fields.text('model') ?? '').replace(/\[1m\]$/i, '').split('#')
  const family = /^(sonnet|opus|haiku)(?:plan)?$/i.exec(written)?.[1]?.toLowerCase()
  const thinking = fields.raw('thinking') === 'none' ? 'off' : fields.choice('thinking', THINKING_LEVELS)
  return {
    model: /^(?:inherit|default|auto|)$/i.test(written) ? undefined : (family ?? written),
    thinking: THINKING_LEVELS.find((level) => level === variant) ?? thinking,
  }
}
