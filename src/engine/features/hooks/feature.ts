// When each kind of hook runs, and what comes of its answer. With no hooks, each step is one look at an empty list.
import { Refusal } from '../../../protocol/errors'
import { accessSubject } from '../../../protocol/format'
import { type ToolResult, textOf } from '../../../protocol/messages'
import type { Run, RunPatch } from '../../../protocol/runs'
import type { Hook, HookEvent } from '../../config/hooks/definitions'
import type { Feature } from '../../runtime/features'
import { append } from '../../runtime/history'
import { WAITING } from '../../runtime/scheduler/run-slot'
import type { Session } from '../../runtime/session'
import type { Call } from '../../runtime/tool'
import { incomplete } from '../../runtime/turn'
import { tracked } from '../changes/tracking'
import { type HookResult, hooksFor, runHooks, toldOf } from './run-hooks'
import { meetsCondition, namesOf, ourInput, theirInput } from './tool-fields'

const MAX_STOP_BLOCKS = 8

/** How often in a row a hook has kept the run from stopping. */
const stopBlocks = new WeakMap<Session, number>()
/** The conversations that an engine has seen at work. To go on with another is to resume it. */
const begun = new WeakMap<object, Set<string>>()

const hasHooks = (session: Session) => session.config.imports.hooks(session.run().project).length > 0
const isAgent = ({ kind }: Run) => kind === 'conversation' || kind === 'subagent'
const first = (results: HookResult[], field: 'blocks' | 'halts') => results.find((result) => result[field])?.[field]
const haltOf = (results: HookResult[]): RunPatch => {
  const reason = first(results, 'halts')
  return reason ? { pendingOutcome: incomplete(reason) } : {}
}

/** Runs hooks between turns, and puts what they did into the history, once. `decide` says what the model gets of it. */
async function betweenTurns(
  session: Session,
  { id, hooks, fields }: { id: string; hooks: Hook[]; fields: object },
  decide: (results: HookResult[]) => { text: string; patch?: RunPatch },
): Promise<HookResult[]> {
  const { store, key } = session
  if (!hooks.length) return []
  const results = await runHooks(session, id, hooks, fields)
  if (store.journal.memo(key, `${id}:shown`)) return results
  const { text, patch = {} } = decide(results)
  const shown = results.map((result) => result.shown).join('\n\n')
  await store.write((tx) => {
    tx.journal.start(key, `${id}:shown`, true)
    append(tx, key, { role: 'user', source: 'hook', text, shown }, () => patch)
  })
  return results
}

/** Why a conversation counts as starting now, if it does. */
function startSource({ store }: Session, run: Run): string | undefined {
  const known = begun.get(store) ?? new Set()
  const isNew = !known.has(run.key)
  begun.set(store, known.add(run.key))
  if (!run.turns) return 'startup'
  if (isNew && run.pendingOutcome) return 'resume'
  return run.epoch !== null && store.messages.epoch(run.epoch).reason === 'compaction' ? 'compact' : undefined
}

async function aroundCall(call: Call, event: HookEvent, fields: object, changed?: string): Promise<HookResult[]> {
  const { session } = call
  const names = namesOf(call)
  const hooks = hooksFor(session, event, names).filter((hook) => !hook.if || meetsCondition(hook.if, call))
  if (!hooks.length) return []
  // A guard must see the files as the call will find them.
  const edits = call.earlier.filter((other) => event === 'PreToolUse' && ['write', 'edit'].includes(other.call.name))
  if (edits.length && call.name === 'bash') {
    await session.slot.waitWithoutSlot(WAITING, Promise.all(edits.map(({ done }) => done)))
  }
  const input = { tool_name: names[0], tool_input: theirInput(call), tool_use_id: call.id, ...fields }
  const run = () => runHooks(session, `${call.id}:${event}`, hooks, input)
  // What a formatter makes of an edit is part of that edit, also for Undo.
  const results = await (changed
    ? session.runtime.scheduler.files.run(changed, () => tracked(session, changed, run))
    : run())
  call.hooks ??= { shown: [], told: [] }
  call.hooks.shown.push(...results.map(({ shown }) => shown))
  call.hooks.told.push(...[toldOf(results, { withBlocks: event !== 'PreToolUse' })].filter(Boolean))
  if (first(results, 'halts')) await session.store.write((tx) => tx.runs.update(session.key, haltOf(results)))
  return results
}

export const hooks: Feature = {
  async beforeTurn(session) {
    const run = session.run()
    if (!hasHooks(session) || !isAgent(run)) return
    const source = run.parent ? !run.turns && run.profile.agent : startSource(session, run)
    if (!source) return
    const hooks = hooksFor(session, run.parent ? 'SubagentStart' : 'SessionStart', [source])
    const id = `start-${!run.turns ? 0 : source === 'compact' ? `epoch-${run.epoch}` : `turn-${run.turns}`}`
    await betweenTurns(session, { id, hooks, fields: run.parent ? {} : { source } }, (results) => ({
      text: toldOf(results, { withBlocks: false }),
    }))
  },

  async prepareMessage({ session, id }, message) {
    const hooks = session.run().parent ? [] : hooksFor(session, 'UserPromptSubmit')
    const refusal = (results: HookResult[]) => results.some(({ blocks, halts, cutOff }) => blocks || halts || cutOff)
    const event = { id: `${id}:prompt`, hooks, fields: { prompt: message.shown ?? message.text } }
    const results = await betweenTurns(session, event, () => ({ text: '' }))
    const reason = first(results, 'blocks') ?? first(results, 'halts') ?? 'It was cut off. Send the message again.'
    if (refusal(results)) throw new Refusal(`A hook blocked the message: ${reason}`)
    const told = toldOf(results, { withBlocks: false })
    return told ? { ...message, text: `${message.text}\n\n${told}`, shown: message.shown ?? message.text } : message
  },

  async beforeCall(call) {
    if (!hasHooks(call.session)) return
    const results = await aroundCall(call, 'PreToolUse', {})
    const reason = first(results, 'blocks') ?? first(results, 'halts')
    if (reason) throw new Refusal(`A hook blocked this: ${reason}`)
    if (results.some(({ cutOff }) => cutOff))
      throw new Refusal('Not run: a hook that checks it was cut off. Try again.')
    const rulings = results.flatMap(({ ruling }) => ruling ?? [])
    // What was allowed is not what would run.
    const isSwapped = results.some(({ updatedInput, mayBeAgents }) => updatedInput && mayBeAgents)
    call.ruling = rulings.find(({ action }) => action === 'ask') ?? (isSwapped ? undefined : rulings[0])
    for (const { updatedInput } of results) {
      if (updatedInput) call.input = { ...call.input, ...ourInput(call, updatedInput) }
    }
  },

  async afterCall(call, answered) {
    if (!hasHooks(call.session)) return answered
    // A result that is made in its transaction is not known yet.
    const { text, isError, details }: ToolResult = typeof answered === 'function' ? { text: '' } : answered
    // Hooks run here, where a file that is only on another machine must not be taken for one of the same name.
    const far = details?.machine && `${details.machine}:${details.path}`
    const response =
      call.name === 'bash'
        ? { stdout: text, stderr: '', interrupted: false, exitCode: details?.exitCode }
        : { success: true, filePath: far || details?.path, content: text }
    if (isError) await aroundCall(call, 'PostToolUseFailure', { error: text })
    else if (far) {
      const input = { ...theirInput(call), file_path: far }
      await aroundCall(call, 'PostToolUse', { tool_input: input, tool_response: response })
    } else await aroundCall(call, 'PostToolUse', { tool_response: response }, details?.diff && details.path)
    return answered
  },

  onRequest({ session, id }, { id: request, label, ask }) {
    const type = ask.kind === 'question' ? 'elicitation_dialog' : 'permission_prompt'
    const hooks = hooksFor(session, 'Notification', [type])
    if (!hooks.length) return
    const message = `${label} needs your ${ask.kind === 'approval' ? `permission: ${accessSubject(ask.access)}` : 'answer'}`
    const call = session.calls.get(id)
    const once = `${id}:Notification-${request}`
    if (session.store.journal.memo(session.key, once)) return
    // The person may answer at once, so nothing waits for these.
    const background = hooks.map((hook) => ({ ...hook, async: true }))
    runHooks(session, once, background, { message, title: 'Offshoot', notification_type: type }).then(
      (results) => {
        if (!call) return
        call.hooks ??= { shown: [], told: [] }
        call.hooks.shown.push(...results.map(({ shown }) => shown))
      },
      () => {},
    )
  },

  async beforeCompaction(session) {
    const { compact, epoch, turns } = session.run()
    const trigger = compact ? 'manual' : 'auto'
    const id = `compaction-${epoch}-${turns}`
    const event = {
      id,
      hooks: hooksFor(session, 'PreCompact', [trigger]),
      fields: { trigger, custom_instructions: '' },
    }
    const results = await betweenTurns(session, event, (all) => ({ text: toldOf(all, { withBlocks: false }) }))
    if (!first(results, 'blocks')) return true
    await session.store.write((tx) => tx.journal.finish(session.key, id))
    return false
  },

  async onIdle(session) {
    const run = session.run()
    if (!hasHooks(session) || !isAgent(run) || run.pendingOutcome?.status !== 'completed') return
    const hooks = run.parent ? hooksFor(session, 'SubagentStop', [run.profile.agent]) : hooksFor(session, 'Stop')
    if (!hooks.length) return
    const blocked = stopBlocks.get(session) ?? 0
    const reply = session.store.messages.sinceLast('assistant', run.head)[0]?.message
    const fields = {
      stop_hook_active: blocked > 0,
      last_assistant_message: reply?.role === 'assistant' ? textOf(reply) : '',
    }
    await betweenTurns(session, { id: `stop-${run.turns}`, hooks, fields }, (results) => {
      const reason = !first(results, 'halts') && first(results, 'blocks')
      stopBlocks.set(session, reason ? blocked + 1 : 0)
      if (!reason) return { text: '' }
      const givenUp = incomplete(`A hook still objected after ${MAX_STOP_BLOCKS} more turns: ${reason}`)
      const pendingOutcome = blocked < MAX_STOP_BLOCKS ? null : givenUp
      return { text: toldOf(results, { withBlocks: true }), patch: { pendingOutcome } }
    })
  },
}
