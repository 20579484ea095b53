import { createHash, randomUUID } from 'node:crypto'
import { join } from 'node:path'
import type { Applied, Restored } from '../../../protocol/api/changes'
import { Refusal } from '../../../protocol/errors'
import { diffsAsText } from '../../../protocol/format'
import type { RunKey } from '../../../protocol/ids'
import type { ToolResult } from '../../../protocol/messages'
import type { Grant } from '../../../protocol/permissions'
import { isLive, type Run } from '../../../protocol/runs'
import { listPaths, plural } from '../../../protocol/text'
import type { Location, Plan } from '../../../workspace/interface'
import { judge } from '../../policy/judge'
import { escapeTags, tellAgent } from '../../runtime/notices'
import { authorize } from '../../runtime/requests'
import { policyOf } from '../../runtime/run-policy'
import type { Runtime } from '../../runtime/runtime'
import { WAITING } from '../../runtime/scheduler/run-slot'
import type { Call } from '../../runtime/tool'
import type { AppliedWork } from '../../store/file-changes'
import { recoverChanges } from '../changes/recovery'
import { rollBackWrite } from '../changes/undo'
import { type ChangeParts, callGit, callWorkspace, copyScope, DiffReply } from '../changes/workspace'
import { shortfallOf, writeFolder } from '../changes/write-folder'
import { folderOf, isOnBranch } from './branch'
import { HAS_IGNORED } from './settle'
import {
  ancestryOf,
  assertAtRest,
  baseOf,
  checkoutOf,
  destinationOf,
  type Isolated,
  inspect,
  isDispensable,
  isIsolated,
  removeCheckout,
  summarize,
  updateWorktree,
  type Work,
  withWorktree,
} from './worktree'

// Applying a worktree's work: for the person, and for an agent, whose apply is judged as edits.

/** What an apply would change. The paths are relative to `folder`. */
type Proposal = Plan & { folder: string; repository: string }

/** With the worktree's lock, and one of its own that tells an apply under way from one that was cut off. */
function asApply<T>(parts: ChangeParts, key: RunKey, task: (run: Isolated) => Promise<T>): Promise<T> {
  return parts.scheduler.files.run(`apply of ${key}`, () => withWorktree(parts, key, task))
}

export const isBeingApplied = ({ files }: Runtime['scheduler'], key: RunKey) => files.isHeld(`apply of ${key}`)

/**
 * Merges a finished run's work into the root of `target`, as plain changes to files, or changes nothing. If `isCleared`
 * turns the plan down, it resolves with that plan.
 */
function applyWork(parts: ChangeParts, key: RunKey, target: Run): Promise<Applied>
function applyWork(
  parts: ChangeParts,
  key: RunKey,
  target: Run,
  isCleared: (plan: Proposal) => boolean,
): Promise<Applied | Proposal>
async function applyWork(parts: ChangeParts, key: RunKey, target: Run, isCleared = (_plan: Proposal) => true) {
  await recoverChanges(parts)
  let earlier: Isolated[] = []
  const applying = asApply(parts, key, async (found): Promise<Applied | Proposal> => {
    assertAtRest(parts, found)
    // One that was cut off is taken back and merged anew, since the files may have changed meanwhile.
    const { run, stopped, leftAlone } = await takeBack(parts, found)
    // Another write would take its place as the one to roll back.
    if (stopped) throw new Refusal(`Part of an earlier apply is still there: ${leftAlone.at(-1)?.why}. Apply again.`)
    const { state, checkout, repository } = run.worktree
    if (state === 'discarded') throw new Refusal(`The worktree of ${run.id} was discarded.`)
    if (state !== 'open' && !checkout) return { files: [], conflicts: [] }
    const { work, hasIgnored } = checkout
      ? await inspect(parts, run, checkout, true)
      : { ...run.worktree, hasIgnored: false }
    if (!work) return { files: [], conflicts: [] }
    const unresolved = await stillMarked(parts, run)
    if (unresolved.length) return { files: [], conflicts: unresolved }

    const location = await checkoutOf(parts, target)
    // Each apply must see the files as the one before left them.
    const outcome = await parts.scheduler.files.run(
      `apply to ${location.path}`,
      async (): Promise<Applied | Proposal> => {
        const ancestry = ancestryOf(parts, target, [run])
        const { plan, conflicts } = await callGit(parts, 'planApply', {
          repository,
          location,
          ancestry,
          work: work.result,
        })
        if (!plan) return { files: [], conflicts }
        const files = plan.changes.map(({ path }) => path)
        const proposal = { ...plan, folder: location.path, repository }
        if (files.length && !isCleared(proposal)) return proposal
        earlier = await containedIn(parts, run, work)
        const applied = [{ ...run, worktree: { ...run.worktree, work } }, ...earlier].map((one) => ({
          run: one.key,
          base: baseOf(one, target.root),
          result: (one.worktree.work ?? work).result,
        }))
        if (files.length) await carryOut(parts, run, target, { location, plan }, applied)
        return { files, conflicts: [] }
      },
    )
    if ('changes' in outcome) return outcome
    // The person's checkout must not be merged into a branch to resolve them.
    if (outcome.conflicts.length && run.worktree.branch) return outcome
    if (outcome.conflicts.length)
      await updateWorktree(parts, run, { conflicts: { root: target.root, files: outcome.conflicts, marked: false } })
    else await recordApplied(parts, run, target.root, work, hasIgnored)
    return outcome
  })
  const outcome = await applying
  for (const { key, worktree } of earlier) {
    await withWorktree(parts, key, async (step) => {
      const { checkout } = step.worktree
      const { work, hasIgnored } = checkout
        ? await inspect(parts, step, checkout)
        : { ...step.worktree, hasIgnored: false }
      if (work && work.result === worktree.work?.result && !isLive(step))
        await recordApplied(parts, step, target.root, work, hasIgnored)
    })
  }
  return outcome
}

/** The unapplied runs whose work this work started from, as that of a step starts from the steps before it. */
async function containedIn(parts: ChangeParts, run: Isolated, work: Work): Promise<Isolated[]> {
  const open = parts.store.runs
    .inTree(run.tree)
    .filter(isIsolated)
    .filter(({ key, worktree }) => key !== run.key && worktree.state === 'open' && worktree.work)
  if (!open.length) return []
  const past = await callGit(parts, 'pastOfSnapshot', { repository: run.worktree.repository, snapshot: work.result })
  return open.filter(({ worktree }) => past.includes(worktree.work?.result ?? ''))
}

/** Writes all of a plan, or takes back what it wrote and throws. */
async function carryOut(
  parts: ChangeParts,
  run: Isolated,
  target: Run,
  plan: { location: Location; plan: Plan },
  applied: AppliedWork[],
) {
  const id = randomUUID()
  const scope = { ...copyScope(parts.config, run.project), repository: run.worktree.repository }
  const steps = await callGit(parts, 'prepareApply', { ...scope, ...plan, id, keepsCopies: !parts.ephemeral })
  const author = { ...run, root: target.root, messageId: target.messageId }
  const shortfall = shortfallOf(
    { steps },
    await writeFolder(parts, { id, author, steps, purpose: { type: 'change', applied } }),
  )
  if (!shortfall) return
  const { leftAlone } = await takeBack(parts, { ...run, worktree: { ...run.worktree, cutOff: id } })
  const left = listPaths(leftAlone.map(({ path }) => path))
  throw new Refusal(`${left ? `Only ${left} stayed applied` : 'Nothing was applied'}: ${shortfall}. Apply again.`)
}

/** Rolls back the run's apply, if one was cut off. */
async function takeBack(parts: ChangeParts, run: Isolated): Promise<Restored & { run: Isolated }> {
  const { cutOff } = run.worktree
  if (!cutOff) return { run, files: [], leftAlone: [] }
  const restored = await rollBackWrite(parts, run, cutOff)
  // Part of the apply is still there, to be finished or rolled back later.
  if (restored.stopped) return { ...restored, run }
  return { ...restored, run: await updateWorktree(parts, run, { cutOff: undefined }) }
}

export async function rollBackApply(parts: ChangeParts, key: RunKey): Promise<Restored> {
  await recoverChanges(parts)
  const { run, ...restored } = await withWorktree(parts, key, (run) => takeBack(parts, run))
  return restored
}

/** It counts toward the message that the run worked for, and the agent whose files change is told. */
export async function applyForPerson(parts: Runtime, run: Run): Promise<Applied> {
  const conversation = parts.store.runs.get(run.conversation)
  // What was done for a branch must not fall through to the person's checkout.
  if (run.parent && isOnBranch(conversation)) await folderOf(parts, conversation)
  const target = await destinationOf(parts, run)
  const applied = await applyWork(parts, run.key, { ...target, messageId: run.messageId })
  const news = `The person applied the work of ${run.id} to ${target.root}, uncommitted: ${listPaths(applied.files)}.`
  if (applied.files.length) await parts.store.write((tx) => tellAgent(tx, target, news))
  await afterApply(parts, run)
  return applied
}

async function afterApply(runtime: Runtime, { tree }: Run): Promise<void> {
  for (const feature of runtime.features.all) await feature.afterApply?.(runtime, tree)
}

async function stillMarked(parts: ChangeParts, { worktree: { conflicts, checkout } }: Isolated): Promise<string[]> {
  if (!conflicts?.marked || !checkout) return []
  return callWorkspace(parts, 'filesWithMarkers', { folder: checkout.path, files: conflicts.files })
}

async function recordApplied(
  parts: ChangeParts,
  run: Isolated,
  root: string,
  work: Work,
  hasIgnored: boolean,
): Promise<void> {
  const { checkout, shared, appliedTo, state } = run.worktree
  const summary = await summarize(parts, run, work)
  const keep = checkout && (hasIgnored || !isDispensable(parts, run))
  await updateWorktree(parts, run, {
    ...(summary.files > 0 && { work, summary }),
    state: state === 'empty' && !summary.files ? 'empty' : 'applied',
    checkout: keep ? checkout : null,
    start: work.result,
    shared: { ...shared, [root]: work.result },
    appliedTo: [...new Set([...appliedTo, root])],
    conflicts: undefined,
    cutOff: undefined,
    problem: hasIgnored ? HAS_IGNORED : undefined,
  })
  await parts.store.write((tx) => tx.fileChanges.removeUndoneApplies(run.key))
  if (keep) return
  await parts.store.sync()
  await removeCheckout(parts, run)
}

function digestOf({ folder, changes }: Proposal): string {
  return createHash('sha256').update(JSON.stringify({ folder, changes })).digest('hex')
}

/** Each is planned, and asked about, on the files as those before it in the reply left them. */
export async function afterEarlierApplies(call: Call): Promise<void> {
  const before = call.earlier.filter(({ call: { name, input } }) => name === call.name && input.action === 'apply')
  if (before.length) await call.session.slot.waitWithoutSlot(WAITING, Promise.all(before.map(({ done }) => done)))
}

/** Work that is a merge of the work of `runs`. `assertChecked` throws unless the folder may come to hold this tree. */
interface Merge {
  runs: Run[]
  assertChecked(tree: string): Promise<void>
}

/** Applies a finished run's worktree to the caller's root, judged as an edit of every file that it changes. */
export async function applyForAgent(call: Call, run: Run, merge?: Merge): Promise<ToolResult> {
  const { session } = call
  await afterEarlierApplies(call)
  const named = (field: 'id' | 'label') => (merge?.runs ?? [run]).map((one) => one[field]).join(', ')
  const names = { id: named('id'), label: named('label') }
  // A check vouches for the whole folder, not only for what changes in it.
  const identify = (plan: Proposal) => digestOf(plan) + (merge ? plan.to : '')
  let cleared: string | undefined
  // Files can change while a card is open, and then what would be applied is judged anew.
  for (;;) {
    const outcome = await applyWork(session.runtime, run.key, session.run(), (plan) => identify(plan) === cleared)
    if (!('changes' in outcome)) {
      await afterApply(session.runtime, run)
      return resultOf({ ...session.store.runs.get(run.key), ...names }, outcome)
    }
    await merge?.assertChecked(outcome.to)
    await clear(call, { ...run, ...names }, outcome)
    cleared = identify(outcome)
  }
}

/** First what can only be allowed once, then what needs a grant of its own, then ordinary edits. */
function rankOf([grant]: Grant[]): number {
  if (!grant) return 0
  return grant.pattern === '*' ? 2 : 1
}

/** The edits that need the person's word, the most guarded first. Throws if any is denied. */
async function editsToAsk({ session }: Call, plan: Proposal) {
  const policy = policyOf(session.runtime, session.key)
  // An answer is stored under its access, so with the digest it holds for this change alone.
  const digest = digestOf(plan)
  const asking = []
  for (const { path, before } of plan.changes) {
    const access = { tool: before ? 'edit' : 'write', kind: 'edit', path: join(plan.folder, path), digest } as const
    const verdict = await judge(access, policy)
    if (verdict.action === 'deny') throw new Refusal(`Nothing was applied. ${verdict.reason}`)
    if (verdict.action === 'ask') asking.push({ access, rank: rankOf(verdict.grants) })
  }
  return asking.sort((a, b) => a.rank - b.rank).map(({ access }) => access)
}

/** One card shows the whole change, so allowing it once covers every file. A grant covers only what it matches. */
async function clear(call: Call, run: Run, plan: Proposal): Promise<void> {
  for (let allowedOnce = false; ; ) {
    const [access] = await editsToAsk(call, plan)
    if (!access || allowedOnce) return
    allowedOnce = (await authorize(call, access, () => preview(call, run, plan))).action === 'ask'
  }
}

async function preview({ session: { runtime, config } }: Call, { id, label }: Run, { repository, from, to }: Proposal) {
  const reply = new DiffReply(config)
  const diffs = reply.add(await callGit(runtime, 'diffSnapshots', { repository, from, to, allowance: reply.allowance }))
  return { diff: `@@ ${plural(diffs.length, 'file')} @@\n${diffsAsText(diffs)}`, apply: { id, label, files: diffs } }
}

function resultOf({ id, key, worktree, check }: Run, { files, conflicts }: Applied): ToolResult {
  const result = (summary: string, text: string) => ({ text: escapeTags(text), details: { runs: [key], summary } })
  if (conflicts.length) {
    const text =
      `Nothing was applied: the work of ${id} conflicts with your files in: ${listPaths(conflicts)}. To have it resolved, ` +
      `send ${id} a message. It will find the conflicts marked in its worktree. Then apply again.`
    return { ...result(plural(conflicts.length, 'conflict'), text), isError: true }
  }
  const done = files.length
    ? `Applied the work of ${id} to your files, uncommitted: ${listPaths(files)}.`
    : `${id} has nothing new to apply.`
  const unchecked = check?.state === 'outdated' && 'Its files changed after its check, so they are unchecked.'
  const notes = [done, worktree?.problem, worktree?.outdatedStart, unchecked]
  return result(plural(files.length, 'file'), notes.filter(Boolean).join(' '))
}
