import { type Agent, DEFAULT_AGENT } from '../../protocol/agents'
import type { Check } from '../../protocol/checks'
import { Refusal } from '../../protocol/errors'
import type { Job } from '../../protocol/jobs'
import type { Model, Thinking } from '../../protocol/models'
import type { Profile, Run } from '../../protocol/runs'
import { oneLine } from '../../protocol/text'
import { ceilingBelow, childCeiling, chooseTools } from '../config/agents/tool-choice'
import type { Config } from '../config/config'
import type { Parts } from './runtime'

const DEFAULT_TRIES = 3
const DEFAULT_THINKING: Thinking = 'medium'

/** The run that delegates, or a conversation that is about to. */
export type Caller = Pick<Run, 'profile' | 'project' | 'root' | 'depth' | 'machine'>

export interface ConversationOptions {
  agent?: string
  model?: string
  supervise?: boolean
  check?: string
}

type Choice = { model: Model; thinking?: Thinking }

async function findAgent(
  { agents }: Config,
  name: string,
  project: string,
  use: 'primary' | 'subagent',
): Promise<Agent> {
  const fits = (agent: Agent) => agent.mode === use || agent.mode === 'all'
  const agent = await agents.get(name, project)
  if (agent && fits(agent)) return agent
  const names = (await agents.list(project)).filter((other) => fits(other) && !other.hidden).map((other) => other.name)
  const problem = agent
    ? `The agent "${name}" cannot ${use === 'primary' ? 'lead a conversation' : 'be a subagent'}.`
    : `There is no agent "${name}".`
  throw new Refusal(`${problem} Choose from: ${oneLine(names.join(', '), 600)}`)
}

/** An agent may name a model for which the user has no key. It then works on the next model in line. */
export async function modelOf(
  config: Config,
  agent: Pick<Agent, 'model'> | undefined,
  project?: string,
): Promise<Choice | undefined> {
  if (!agent?.model) return undefined
  return config.models.resolve(agent.model, project).catch((error) => {
    if (error instanceof Refusal) return undefined
    throw error
  })
}

/** Providers ignore or refuse these while the model thinks, so such an agent thinks only if it is told to. */
function setsSampling({ temperature, topP }: Pick<Agent, 'temperature' | 'topP'>): boolean {
  return temperature !== undefined || topP !== undefined
}

/** Each field that is `given` goes before the agent's. A check is never inherited from a caller. */
export async function checkOf(
  config: Config,
  project: string,
  given: Pick<Job, 'check' | 'checkTries' | 'escalate'>,
  agent?: Agent,
): Promise<Check | undefined> {
  const command = given.check ?? agent?.check
  if (!command) {
    if (given.checkTries || given.escalate) throw new Refusal('checkTries and escalate need a check.')
    return undefined
  }
  const stronger = given.escalate
    ? await config.models.pick(given.escalate, project)
    : await modelOf(config, { model: agent?.escalate }, project)
  return {
    command,
    tries: given.checkTries ?? agent?.checkTries ?? DEFAULT_TRIES,
    escalate: stronger && { model: stronger.model.ref, thinking: stronger.thinking },
  }
}

function fromAgent(agent: Agent) {
  return {
    agent: agent.name,
    instructions: agent.prompt ? [agent.prompt] : [],
    replacesPrompt: agent.systemPromptMode === 'replace',
    temperature: agent.temperature,
    topP: agent.topP,
    readOnly: agent.readOnly,
    rules: agent.permission,
    userWritten: agent.source === 'user',
    maxSteps: agent.maxSteps,
    color: agent.color,
    plugins: agent.plugins,
    skills: agent.skills,
  }
}

/** The profile of a new conversation, or of one whose `current` profile the person changes. */
export async function conversationProfile(
  parts: Parts<'config' | 'features'>,
  project: string,
  options: ConversationOptions,
  current?: Profile,
): Promise<Profile> {
  const { models } = parts.config
  const name = options.agent ?? current?.agent ?? DEFAULT_AGENT
  const agent = await findAgent(parts.config, name, project, 'primary').catch((error) =>
    // A conversation outlives its agent's definition, and goes on as that last was.
    error instanceof Refusal && name === current?.agent ? undefined : Promise.reject(error),
  )
  const newAgent = agent?.name === current?.agent ? undefined : agent
  const fallback = async () => {
    const reference = current?.model ?? (await models.default(project))
    if (reference) return models.resolve(reference, project)
    throw new Refusal(
      'No model is set up. Set a key such as ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, add a key or a local ' +
        'server in Settings or config.json, or try the scripted model "tour".',
    )
  }
  const { model, thinking } = options.model
    ? await models.resolve(options.model, project)
    : ((await modelOf(parts.config, newAgent, project)) ?? (await fallback()))
  const kept = model.ref === current?.model ? current.thinking : undefined
  const base = agent
    ? {
        ...fromAgent(agent),
        tools: chooseTools(await parts.features.toolNames(project, agent), {
          agent,
          child: false,
          readOnly: agent.readOnly,
        }),
      }
    : (current as Profile)
  return {
    ...base,
    model: model.ref,
    thinking:
      thinking ?? newAgent?.thinking ?? kept ?? (model.reasoning && !setsSampling(base) ? DEFAULT_THINKING : 'off'),
    supervise: options.supervise ?? current?.supervise,
    check:
      newAgent || options.check !== undefined ? await checkOf(parts.config, project, options, agent) : current?.check,
  }
}

/** A conversation's profile with its rights and tools as they are now: its agent may have been edited, or a server added. */
export async function refreshedProfile(
  parts: Parts<'config' | 'features'>,
  { project, profile }: Run,
): Promise<Profile> {
  const agent = await parts.config.agents.get(profile.agent, project).catch(() => undefined)
  if (!agent) return profile
  const { rules, readOnly, userWritten, plugins, skills } = fromAgent(agent)
  const tools = chooseTools(await parts.features.toolNames(project, agent), { agent, child: false, readOnly })
  return { ...profile, rules, readOnly, userWritten, plugins, skills, tools }
}

function externalProfile(agent: Agent, options: Job): Profile {
  const extra = (['model', 'tools', 'outputSchema', 'escalate'] as const).filter(
    (field) => options[field] !== undefined,
  )
  if (extra.length)
    throw new Refusal(`${agent.name} is an external agent with its own set-up, so it takes no ${extra.join(' or ')}.`)
  const instructions = options.instructions ? [options.instructions] : []
  return { ...fromAgent(agent), instructions, external: true, model: `acp/${agent.name}`, thinking: 'off', tools: [] }
}

/** The profile of a fresh child: the agent that was asked for, or else a copy of the caller. */
export async function childProfile(
  parts: Parts<'config' | 'features'>,
  caller: Caller,
  options: Job,
): Promise<Profile> {
  const { project } = caller
  const { models } = parts.config
  const settings = parts.config.settings(project).subagents
  const agent =
    options.agent === undefined ? undefined : await findAgent(parts.config, options.agent, project, 'subagent')
  const check = await checkOf(parts.config, project, options, agent)
  if (agent?.external) return { ...externalProfile(agent, options), check }
  const { model, thinking } = options.model
    ? await models.pick(options.model, project)
    : ((await modelOf(parts.config, agent, project)) ??
      (await models.resolve(settings.model ?? caller.profile.model, project)))
  const base = agent ? fromAgent(agent) : caller.profile
  // Whether a model outside the catalogue can think is unknown, so it does only if it is told to.
  const inherits = !(agent && setsSampling(agent)) && !(model.thinksIfAsked && model.ref !== caller.profile.model)
  const extras = { plugins: base.plugins ?? caller.profile.plugins, skills: base.skills ?? caller.profile.skills }
  const readOnly = base.readOnly || caller.profile.readOnly
  // A conversation's agent may be a mere planner whose named helpers do the editing.
  const ceiling = agent && caller.depth === 0 ? undefined : ceilingBelow(caller.profile)
  const replaces =
    settings.systemPromptMode === 'replace' && !agent?.systemPromptMode && !!(options.instructions || agent?.prompt)
  const available = await parts.features.toolNames(project, extras)
  const toolOptions = { agent, asked: options.tools, ceiling, child: true, readOnly }
  return {
    ...base,
    ...extras,
    instructions: [...base.instructions, ...(options.instructions ? [options.instructions] : [])],
    replacesPrompt: base.replacesPrompt || replaces,
    model: model.ref,
    thinking: thinking ?? agent?.thinking ?? settings.thinking ?? (inherits ? caller.profile.thinking : 'off'),
    tools: chooseTools(available, toolOptions),
    ceiling: childCeiling(available, toolOptions),
    readOnly,
    outputSchema: options.outputSchema ?? agent?.outputSchema,
    check,
    supervise: undefined,
    isolated: agent?.isolation === 'worktree',
    machines: agent?.machine ? [agent.machine] : undefined,
  }
}
