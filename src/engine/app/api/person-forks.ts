import { splitFiles } from '../../../protocol/attached-files'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { Isolation } from '../../../protocol/jobs'
import type { Image } from '../../../protocol/messages'
import type { Run } from '../../../protocol/runs'
import { forkBeside, forkRun, worktreeForFork } from '../../features/forks/forks'
import { titleOfFork } from '../../features/titles/titles'
import { forkBranch, isOnBranch } from '../../features/worktrees/branch'
import { admitMessage } from '../../runtime/budget'
import { openWith } from '../../runtime/delivery'
import { chosenMode } from '../../runtime/run-policy'
import { COMPLETED } from '../../runtime/turn'
import type { Records } from '../../store/store'
import type { Core } from '../core'
import { typedMessage } from './slash-commands'

interface ForkOptions {
  at?: number
  replace?: boolean
  note?: string
  images?: Image[]
  isolation?: Isolation
}

/** The last message to inherit. A reply's results come with it. */
function branchPoint(store: Records, source: Run, { at = source.head ?? 0, replace }: ForkOptions): number {
  const [chosen, ...later] = store.messages.rolesBetween(at - 1, source.head)
  const before = store.messages.before(at)
  if (chosen?.id !== at || before === null) throw new Refusal('That message is not part of this conversation.')
  if (replace) return before
  const end = later.findIndex(({ role }) => role !== 'result')
  return later.slice(0, end < 0 ? undefined : end).at(-1)?.id ?? at
}

/** A child forks into a sibling. A conversation forks into a tree of its own, which only the person drives on. */
export async function forkForPerson(core: Core, source: Run, options: ForkOptions): Promise<RunKey> {
  const { store, ownership } = core
  const { note = '' } = options
  const message = note && !source.parent ? await typedMessage(core, source, note, options.images) : undefined
  // A conversation's fork outlives its source, and so cannot share that one's worktree.
  const ofConversation = source.root === source.project ? (options.isolation ?? 'none') : 'worktree'
  const branch = {
    at: branchPoint(store, source, options),
    by: 'person',
    note: message ? splitFiles(note).words : note,
  } as const
  const worktree = isOnBranch(source)
    ? await forkBranch(core, source, branch.at)
    : await worktreeForFork(core, source, source.parent ? options.isolation : ofConversation)
  if (source.parent) {
    if (!note) throw new Refusal('Say in a note what the fork should do differently.')
    return store.write((tx) => {
      const messageId = admitMessage(tx, source.tree)
      tx.personMessages.addLaunched(messageId, 1)
      return forkBeside(tx, core.config, source, branch, { worktree, messageId }).key
    })
  }
  return ownership.create((tx, tree) => {
    const resting = note ? {} : { ...COMPLETED, pendingOutcome: COMPLETED, endedAt: Date.now() }
    const mode = chosenMode(tx, source.key)
    const { limitUsd, limitTokens } = store.budgets.get(source.tree)
    tx.budgets.update(tree, () => ({ limitUsd, limitTokens }))
    const fields = {
      tree,
      id: 's0',
      ...titleOfFork(tx, source, branch.note),
      messageId: admitMessage(tx, tree),
      mode,
      worktree,
      ...resting,
    }
    const { key } = forkRun(tx, core.config, source, null, branch, fields)
    if (message) openWith(tx, key, { ...message, messageId: fields.messageId })
    return key
  }, source.tree)
}
