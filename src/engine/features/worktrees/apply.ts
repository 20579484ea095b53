import { createHash } from 'node:crypto'
import { join } from 'node:path'
import type { Applied } from '../../../protocol/api/changes'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { ToolResult } from '../../../protocol/messages'
import type { Grant } from '../../../protocol/permissions'
import type { Run } from '../../../protocol/runs'
import { listPaths, plural } from '../../../protocol/text'
import type { Plan } from '../../../workspace/interface'
import { judge } from '../../policy/judge'
import { escapeTags } from '../../runtime/notices'
import { authorize } from '../../runtime/requests'
import { policyOf } from '../../runtime/run-policy'
import type { Call } from '../../runtime/tool'
import { trackFiles, withFileLocks } from '../changes/tracking'
import { type ChangeParts, callGit, callWorkspace, DiffReply } from '../changes/workspace'
import { HAS_IGNORED } from './settle'
import {
  ancestryOf,
  assertAtRest,
  checkoutOf,
  type Isolated,
  inspect,
  isDispensable,
  removeCheckout,
  summarize,
  updateWorktree,
  type Work,
  withWorktree,
} from './worktree'

// Applying a worktree's work: for the person, and for an agent, whose apply is judged as edits.

/** What an apply would change. The paths are relative to `folder`. */
type Proposal = Plan & { folder: string; repository: string }

/**
 * Merges a finished run's work into the root of `target`, as plain changes to files, or changes nothing. If `isCleared`
 * turns the plan down, it resolves with that plan.
 */
export function applyWork(parts: ChangeParts, key: RunKey, target: Run): Promise<Applied>
export function applyWork(
  parts: ChangeParts,
  key: RunKey,
  target: Run,
  isCleared: (plan: Proposal) => boolean,
): Promise<Applied | Proposal>
export function applyWork(parts: ChangeParts, key: RunKey, target: Run, isCleared = (_plan: Proposal) => true) {
  return withWorktree(parts, key, async (run): Promise<Applied | Proposal> => {
    assertAtRest(parts, run)
    const { state, checkout, repository } = run.worktree
    if (state === 'discarded') throw new Refusal(`The person discarded the worktree of ${run.id}.`)
    const { work, hasIgnored } = checkout ? await inspect(parts, run, checkout) : { ...run.worktree, hasIgnored: false }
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
        const paths = files.map((path) => join(location.path, path))
        const author = { ...run, root: target.root, messageId: target.messageId }
        await withFileLocks(parts, paths, () =>
          trackFiles(parts, author, paths, () => callGit(parts, 'applyPlan', { repository, location, plan })),
        )
        return { files, conflicts: [] }
      },
    )
    if ('changes' in outcome) return outcome
    if (outcome.conflicts.length)
      await updateWorktree(parts, run, { conflicts: { root: target.root, files: outcome.conflicts, marked: false } })
    else await recordApplied(parts, run, target.root, work, hasIgnored)
    return outcome
  })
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
    problem: hasIgnored ? HAS_IGNORED : undefined,
  })
  if (!keep) await removeCheckout(parts, run)
}

function digestOf({ folder, changes }: Proposal): string {
  return createHash('sha256').update(JSON.stringify({ folder, changes })).digest('hex')
}

/** Applies a finished run's worktree to the caller's root, judged as an edit of every file that it changes. */
export async function applyForAgent(call: Call, run: Run): Promise<ToolResult> {
  const { session } = call
  let cleared: string | undefined
  // Files can change while a card is open, and then what would be applied is judged anew.
  for (;;) {
    const outcome = await applyWork(session.runtime, run.key, session.run(), (plan) => digestOf(plan) === cleared)
    if (!('changes' in outcome)) return resultOf(session.store.runs.get(run.key), outcome)
    await clear(call, outcome)
    cleared = digestOf(outcome)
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
async function clear(call: Call, plan: Proposal): Promise<void> {
  for (let allowedOnce = false; ; ) {
    const [access] = await editsToAsk(call, plan)
    if (!access || allowedOnce) return
    allowedOnce = (await authorize(call, access, () => preview(call, plan))).action === 'ask'
  }
}

async function preview({ session: { runtime, config } }: Call, { repository, from, to }: Proposal) {
  const reply = new DiffReply(config)
  const diffs = reply.add(await callGit(runtime, 'diffSnapshots', { repository, from, to, allowance: reply.allowance }))
  const sections = diffs.map(({ path, status, diff, omitted, modes }) => {
    const notes = [status, modes?.join(' → '), omitted && `not shown: ${omitted}`].filter(Boolean).join(', ')
    return `diff ${JSON.stringify(path).slice(1, -1)} (${notes})${diff && '\n'}${diff}`
  })
  return { diff: [`@@ ${plural(diffs.length, 'file')} @@`, ...sections].join('\n') }
}

function resultOf({ id, key, worktree }: Run, { files, conflicts }: Applied): ToolResult {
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
  return result(plural(files.length, 'file'), worktree?.problem ? `${done} ${worktree.problem}` : done)
}
