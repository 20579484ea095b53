import { join } from 'node:path'
import type { Applied } from '../../../protocol/api/changes'
import { Refusal } from '../../../protocol/errors'
import type { ToolResult } from '../../../protocol/messages'
import type { Grant } from '../../../protocol/permissions'
import type { Run } from '../../../protocol/runs'
import { plural } from '../../../protocol/text'
import { judge } from '../../policy/judge'
import { escapeTags } from '../../runtime/notices'
import { authorize } from '../../runtime/requests'
import { policyOf } from '../../runtime/run-policy'
import type { Call } from '../../runtime/tool'
import { hashOf } from '../changes/contents'
import { Differ } from '../changes/differ'
import { applyWork, type Plan } from './apply'
import { listPaths } from './describe'
import { Git } from './git'
import { diffsOf } from './snapshots'

const digestOf = (plan: Plan) => hashOf(JSON.stringify(plan))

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
async function editsToAsk({ session }: Call, plan: Plan) {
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
async function clear(call: Call, plan: Plan): Promise<void> {
  for (let allowedOnce = false; ; ) {
    const [access] = await editsToAsk(call, plan)
    if (!access || allowedOnce) return
    allowedOnce = (await authorize(call, access, () => preview(call, plan))).action === 'ask'
  }
}

async function preview({ session: { runtime: core } }: Call, { folder, changes }: Plan) {
  const diffs = await diffsOf(await Git.at(core, folder), changes, new Differ(core))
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
