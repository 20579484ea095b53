import type { UserMessage } from '../../protocol/messages'
import type { Run } from '../../protocol/runs'
import type { Core } from '../app/core'
import { fromApp } from './notes'
import { digestOf, projectInstructions } from './project-instructions'

const INTRODUCTION = fromApp("The project's instructions have changed. These replace the earlier ones.")

/** What was sent never changes, so an edited `AGENTS.md` reaches a run under way as a message. */
export async function instructionChanges(core: Core, run: Run): Promise<UserMessage | undefined> {
  if (run.profileChanged) return undefined
  const { messages } = core.store
  const files = await projectInstructions(core.home, run.root, run.cwd)
  const text = `${INTRODUCTION}\n\n${core.config.redact(files.join('\n\n')) || 'There are none any more.'}`
  const told = messages.latestContext(run.key, run.epoch, INTRODUCTION)
  const isKnown = told === undefined ? digestOf(files) === messages.epoch(run.epoch).instructions : told === text
  return isKnown ? undefined : { role: 'user', source: 'context', text }
}
