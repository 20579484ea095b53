import { Refusal } from '../../../protocol/errors'
import { type RunKey, runKey } from '../../../protocol/ids'
import type { Message } from '../../../protocol/messages'
import { addSpend } from '../../../protocol/models'
import { isLive, type Outcome } from '../../../protocol/runs'
import type { Config } from '../../config/config'
import { closeOpenCalls } from '../../runtime/calls'
import { insertRun } from '../../runtime/lifecycle'
import type { Tx } from '../../store/store'
import type { ArchivedRun } from './format'
import type { ReadArchive } from './read'

/** What the file's names for runs and messages have become in this store. */
interface Renaming {
  run(key: RunKey): RunKey
  message(id: number): number
}

function damaged(what: string): never {
  throw new Refusal(`The export is damaged: ${what}. Nothing was imported.`)
}

/**
 * Adds the archive as the new tree. It comes to rest in `project` with no mode, grants or allowing rules of
 * its own, and what it cost stays out of the usage totals, since that was not spent here and now.
 */
export function restore(tx: Tx, config: Config, archive: ReadArchive, tree: string, project: string): RunKey {
  const [first] = archive.runs
  const keys = new Map(archive.runs.map((run) => [run.key, runKey(tree, run === first ? 's0' : run.id)]))
  const kinds = new Map(archive.runs.map(({ id, kind }) => [id, kind]))
  for (const { key, kind, picking, attemptOf } of archive.runs) {
    const named = [...(picking?.attempts ?? []), picking?.judge, picking?.picked?.id]
    const isWhole = (kind === 'pick') === Boolean(picking) && named.every((id) => !id || kinds.has(id))
    if (!isWhole || (attemptOf && kinds.get(attemptOf) !== 'pick')) damaged(`the attempts of ${key} are missing`)
  }
  if (new Set(keys.values()).size < archive.runs.length) damaged('two runs have the same id')
  const ids = new Map<number, number>()
  const renaming: Renaming = {
    // A run that is not in the file, such as the source of a forked conversation, counts as deleted.
    run: (key) => keys.get(key) ?? runKey(tree, 'gone'),
    message: (id) => ids.get(id) ?? damaged(`message ${id} is missing`),
  }
  for (const { id, prev, run, at, message } of archive.messages) {
    const position = { key: renaming.run(run), head: prev === null ? null : renaming.message(prev) }
    ids.set(id, tx.messages.insert(position, renamed(tx, archive, message, renaming), at))
  }
  const messageId = tx.personMessages.create()
  tx.budgets.update(tree, ({ spend }) => ({
    spend: archive.runs.reduce((sum, run) => addSpend(sum, run.spend), spend),
  }))
  for (const run of archive.runs)
    restoreRun(tx, config, run, renaming, { tree, project, messageId, id: run === first ? 's0' : run.id })
  tx.trees.skipRunIds(
    tree,
    archive.runs.reduce((last, { id }) => Math.max(last, Number(id.slice(1))), 0),
  )
  return runKey(tree, 's0')
}

function renamed(tx: Tx, { prompts }: ReadArchive, message: Message, renaming: Renaming): Message {
  if (message.role === 'user') return { ...message, runs: message.runs?.map(renaming.run) }
  if (message.role === 'result')
    return { ...message, details: { ...message.details, runs: message.details?.runs?.map(renaming.run) } }
  if (message.role === 'assistant') return message
  const prompt = Object.hasOwn(prompts, message.prompt) && prompts[message.prompt]
  return { ...message, prompt: tx.messages.savePrompt(prompt || damaged('a prompt is missing')) }
}

function restoreRun(
  tx: Tx,
  config: Config,
  { key: oldKey, parent: oldParent, reports, steps, fork, workflow, ...fields }: ArchivedRun,
  renaming: Renaming,
  target: { tree: string; project: string; messageId: number; id: string },
): void {
  const parent = oldParent && (tx.runs.find(renaming.run(oldParent)) ?? damaged(`the parent of ${oldKey} is missing`))
  if (!parent !== (fields.kind === 'conversation')) damaged(`${oldKey} is in the wrong place`)
  const outcome = (
    isLive(fields) ? { status: 'cancelled', reason: 'It was still at work when it was exported.' } : fields
  ) as Outcome
  const head = renaming.message(fields.head)
  const hasEpoch = fields.kind === 'conversation' || fields.kind === 'subagent'
  const epoch = hasEpoch ? tx.messages.epochAt(head) : null
  if (epoch && tx.messages.epoch(epoch).role !== 'epoch') damaged(`${oldKey} has no prompt`)
  // A fork can only come after its source, which rules out a circle of them.
  const source = fork && tx.runs.find(renaming.run(fork.source))?.key
  const pendingOutcome = { status: outcome.status, reason: outcome.reason }
  const run = insertRun(tx, parent, {
    ...{
      ...fields,
      ...target,
      ...pendingOutcome,
      pendingOutcome,
      head,
      epoch,
      root: target.project,
      cwd: target.project,
    },
    profile: { ...fields.profile, userWritten: false },
    profileChanged: hasEpoch,
    keptFrom: parent ? undefined : Date.now(),
    endedAt: fields.endedAt ?? fields.startedAt,
    fork: fork && {
      ...fork,
      source: source ?? runKey(target.tree, 'gone'),
      origin: renaming.run(fork.origin),
      at: renaming.message(fork.at),
    },
    workflow: workflow && { paused: false, grown: 0, forksAt: renaming.message(workflow.forksAt) },
  })
  closeOpenCalls(tx, config, run, () => ({ text: 'Outcome unknown: it was under way when exported.', isError: true }))
  for (const report of reports) tx.reports.add({ ...run, parent: null }, { ...report, run: run.key })
  for (const step of steps) tx.steps.save(run.key, { ...step, launched: step.launched?.map(renaming.run) })
}
