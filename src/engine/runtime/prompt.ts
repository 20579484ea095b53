import type { Prompt } from '../../protocol/messages'
import type { Profile } from '../../protocol/runs'
import type { Core } from '../app/core'
import { resource } from '../config/resources'
import { defineTools } from './definitions'
import { digestOf, projectInstructions } from './project-instructions'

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
export async function buildPrompt(core: Core, context: RunContext): Promise<BuiltPrompt> {
  const { profile, project, root, cwd, child } = context
  const [instructions, tools, { model }] = await Promise.all([
    projectInstructions(core.home, root, cwd),
    defineTools(core, context),
    core.config.models.resolve(profile.model, project),
  ])
  const sections = [
    !profile.replacesPrompt && resource('prompts/base'),
    child ? resource('prompts/child') : !profile.replacesPrompt && resource('prompts/conversation'),
    profile.tools.includes('subagent') && resource('prompts/delegation'),
    profile.supervise && resource('prompts/supervise'),
    ...instructions,
    ...profile.instructions,
    profile.outputSchema && 'Give your final answer by calling `submit`.',
  ]
  const system = core.config.redact(sections.filter(Boolean).join('\n\n'))
  return { prompt: { system, tools }, instructions: digestOf(instructions), contextWindow: model.contextWindow }
}
