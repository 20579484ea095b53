import type { UserMessage } from '../../protocol/messages'
import type { Run } from '../../protocol/runs'
import type { Core } from '../core'
import { projectInstructions } from '../profiles/project-instructions'
import { fromApp } from './notes'

const INTRODUCTION = fromApp("The project's instructions have changed. These replace the earlier ones.")

/** What was sent never changes, so an edited `AGENTS.md` reaches a run under way as a message. */
export async function instructionChanges(core: Core, run: Run): Promise<UserMessage | undefined> {
  if (run.reprompt) return undefined
  const { messages } = core.store
  const files = await projectInstructions(core.home, run.root, run.cwd)
  const text = core.setup.redact(files.join('\n\n'))
  const known =
    messages.latestContext(run.key, run.epoch, INTRODUCTION) ?? messages.prompt(messages.epoch(run.epoch).prompt).system
  return known.includes(text) ? undefined : { role: 'user', source: 'context', text: `${INTRODUCTION}\n\n${text}` }
}
