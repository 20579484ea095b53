// The person's fork of a conversation is a tree of its own, whose history names subagents of its source's tree. It gets
// copies of them, under the same ids and as they were at the branch, once it needs them or they are about to be deleted.
import { idOf, type RunKey, runKey } from '../../../protocol/ids'
import { NO_SPEND } from '../../../protocol/models'
import type { Outcome, Run } from '../../../protocol/runs'
import type { Feature } from '../../runtime/features'
import type { Parts } from '../../runtime/runtime'
import { tellSituation } from '../../runtime/situation'
import type { Records, Tx } from '../../store/store'
import { forkRun } from './forks'

type InheritingParts = Parts<'store' | 'config' | 'nobodyAnswers'>

const CUT_OFF: Outcome = { status: 'cancelled', reason: 'It was still at work when this conversation was forked.' }

function sourcesOf(store: Records, { fork }: Run): Run[] {
  const source = fork && store.runs.find(fork.source)
  return source ? [source, ...sourcesOf(store, source)] : []
}

/** Those of which the fork has no copy yet. One with a worktree is left out, since its files stay with the source. */
function uncopied(store: Records, conversation: Run): Run[] {
  const { parent, fork, tree, worktree } = conversation
  // A copy works where the fork does, which is not known before its worktree is made.
  if (parent || fork?.by !== 'person' || worktree?.state === 'pending') return []
  const trees = [tree, ...sourcesOf(store, conversation).map((source) => source.tree)]
  const named = new Map(store.messages.runsNamed(fork.at).map((key) => [idOf(key), key]))
  return [...named].flatMap(([id, key]) => {
    const [run] = [...trees.map((tree) => runKey(tree, id)), key].flatMap((key) => store.runs.find(key) ?? [])
    return run?.kind === 'subagent' && run.tree !== tree && run.depth === 1 && !run.worktree ? run : []
  })
}

function copy(tx: Tx, parts: InheritingParts, child: Run, conversation: Run): void {
  const branchedAt = conversation.fork?.at ?? 0
  const at = tx.messages.rolesBetween(0, child.head).findLast(({ id }) => id <= branchedAt)?.id
  if (at === undefined) return
  const reports = tx.reports.upTo(child.key, at)
  const last = reports.at(-1)
  const { status, reason } = last?.head === at ? last.report : CUT_OFF
  const { id, badge, task, callId, startedAt } = child
  const { tree, project, root, messageId } = conversation
  const hasMoved = root !== child.root
  const { key } = forkRun(
    tx,
    parts.config,
    child,
    conversation,
    { at, by: 'person', note: '', briefed: child.fork?.briefed, inherited: true },
    {
      ...{ id, badge, task, callId, tree, project, root, messageId, cwd: hasMoved ? conversation.cwd : child.cwd },
      ...{ status, reason, pendingOutcome: { status, reason }, startedAt, endedAt: child.endedAt ?? startedAt },
      activity: at === child.head ? child.activity : '',
    },
  )
  for (const { head, report } of reports)
    tx.reports.add({ key, head, parent: null }, { ...report, run: key, spend: NO_SPEND })
  if (hasMoved) tellSituation(tx, parts, key, '')
}

/** Before a conversation is deleted: its forks keep its subagents, and their place in the list. */
export function provideForForks(tx: Tx, parts: InheritingParts, deleted: Run): void {
  const hasChildren = tx.runs.childStates(deleted.key).length > 0
  const above = (run: Run): RunKey | undefined => run.fork?.listedUnder ?? run.fork?.source
  for (const run of tx.runs.conversationsForkedFrom(deleted.fork?.origin ?? deleted.key)) {
    if (run.key === deleted.key) continue
    if (run.fork && above(run) === deleted.key)
      tx.runs.update(run.key, { fork: { ...run.fork, listedUnder: above(deleted) } })
    for (const child of hasChildren ? uncopied(tx, run) : [])
      if (child.parent === deleted.key) copy(tx, parts, child, run)
  }
}

export const inheritedSubagents: Feature = {
  async beforeCall({ session, name, input }) {
    const { runtime, store } = session
    if (session.run().fork?.by !== 'person') return
    const namesRuns = name === 'subagents' || JSON.stringify(input).includes('"reports":')
    if (!namesRuns) return
    await store.write((tx) => {
      for (const child of uncopied(tx, session.run())) copy(tx, runtime, child, session.run())
    })
  },
}
