import { z } from 'zod'
import { messageOf, Refusal } from '../../protocol/errors'
import type { Run } from '../../protocol/runs'
import type { Core } from '../app/core'
import { BUILT_IN_TOOLS, EDITING, NOT_FOR_ROLES } from '../config/profiles/tool-choice'
import { plainDefinition } from './definitions'
import { finishCall, openCalls } from './history'
import { incomplete } from './outcome'
import { findTool, toolNames } from './registry'
import type { Session } from './session'
import { stepLimit } from './step-limit'
import { tidyInput } from './tidy-input'
import { type Answered, type Call, Malformed, type Tool } from './tool'

const MAX_MALFORMED_TURNS = 8

/** Runs the open calls of the latest reply side by side, and stores each result as it comes. */
export async function answerCalls(session: Session): Promise<void> {
  const { core, key, slot } = session
  const open = openCalls(core, session.run())
  if (!open.length) return
  await slot.acquire()
  const started: Call['earlier'] = []
  let malformed = 0
  const answer = async (call: Call) => {
    session.calls.set(call.id, call)
    try {
      const answered = await perform(call).catch((error): Answered => {
        session.signal.throwIfAborted()
        if (error instanceof Malformed) malformed++
        return { text: messageOf(error), isError: true }
      })
      await core.store.write(() => finishCall(core, key, call, typeof answered === 'function' ? answered() : answered))
    } finally {
      session.calls.delete(call.id)
    }
  }
  await slot.parallel(
    open.map((call) => () => {
      const done = answer({ ...call, session, earlier: [...started] })
      started.push({ call, done: done.catch(() => {}) })
      return done
    }),
  )
  if (malformed < open.length) session.errorCounts = { reminders: 0, malformed: 0 }
  else if (++session.errorCounts.malformed >= MAX_MALFORMED_TURNS) {
    await core.store.write(() =>
      core.store.runs.update(key, { pendingOutcome: incomplete('The model kept making malformed tool calls.') }),
    )
  }
}

async function perform(call: Call): Promise<Answered> {
  const { core } = call.session
  const run = call.session.run()
  if (run.steps > stepLimit(core, run) && run.pendingOutcome && call.name !== 'submit')
    throw new Refusal('Not run: you are past your step limit.')
  if (call.invalid) throw new Malformed(`Not run: ${call.invalid}`)
  const tool = offeredTool(core, run, call.name)
  const given = BUILT_IN_TOOLS.includes(call.name)
    ? tidyInput(call.input, plainDefinition(call.name, tool).parameters)
    : call.input
  const input = tool.input.safeParse(given)
  if (!input.success) throw new Malformed(`Invalid arguments for ${call.name}:\n${z.prettifyError(input.error)}`)
  return tool.run(input.data, call)
}

function offeredTool(core: Core, { profile }: Run, name: string): Tool {
  const names = toolNames(profile)
  const tool = names.includes(name) && findTool(core, name)
  if (tool) return tool
  if (profile.readOnly && [...EDITING, ...NOT_FOR_ROLES].includes(name)) {
    throw new Refusal(
      `This session is read-only, and ${name} is not available in it. Say in your answer what you could not do.`,
    )
  }
  throw new Malformed(`You have no tool "${name}". Your tools are: ${names.join(', ') || 'none'}.`)
}
