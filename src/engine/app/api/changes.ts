import type { changesApi, changesControlApi, RunChanges } from '../../../protocol/api/changes'
import type { Served } from '../../../protocol/api/endpoint'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { Run } from '../../../protocol/runs'
import { changesInFolder, summarizeChanges } from '../../features/changes/changes'
import { cleanUp } from '../../features/changes/clean-up'
import { previewRestore, restoreMessage } from '../../features/changes/undo'
import { DiffReply } from '../../features/changes/workspace'
import { chosenBy } from '../../features/delegation/rivals'
import { applyForPerson, rollBackApply } from '../../features/worktrees/apply'
import { noteChangedBranch } from '../../features/worktrees/branch'
import { bringBack, discardWorktree } from '../../features/worktrees/discard'
import { changesInWorktree } from '../../features/worktrees/settle'
import { hasSomethingToDecide, isIsolated } from '../../features/worktrees/worktree'
import type { Core } from '../core'
import { serveControl } from './control'

const RESOLVE = 'Your work conflicts with other changes. Resolve the conflicts, and check that it still works.'

export function serveChanges(core: Core): Served<typeof changesApi & typeof changesControlApi> {
  const { runs } = core.store
  const conversationOf = (key: RunKey) => runs.get(runs.get(key).conversation)

  const writing = async <T>(key: RunKey, write: Promise<T>) => {
    const result = await write
    await noteChangedBranch(core, runs.get(key).conversation)
    return result
  }

  return {
    changeSummary: ({ run }) => summarizeChanges(core.store, conversationOf(run)),

    async changes({ run: key, scope }) {
      const reply = new DiffReply(core.config)
      const changesOf = (run: Run) =>
        isIsolated(run) ? changesInWorktree(core, run, reply) : changesInFolder(core, run, reply)
      if (scope === 'run') return [await changesOf(runs.get(key))]
      const conversation = conversationOf(key)
      // What a subagent did in another's worktree is part of that worktree's diff.
      const shown = runs
        .descendants(conversation.key)
        .filter((run) => run.worktree || run.root === conversation.project)
      const all: RunChanges[] = []
      for (const run of [conversation, ...shown]) all.push(await changesOf(run))
      return all.filter(
        ({ run, files, problems }) => files.length || problems.length || hasSomethingToDecide(runs.get(run)),
      )
    },

    applyWorktree: ({ run }) => writing(run, applyForPerson(core, chosenBy(core.store, runs.get(run)))),
    rollBackApply: ({ run }) => writing(run, rollBackApply(core, run)),

    async sendBack({ run }) {
      const { id, worktree } = runs.get(run)
      if (!worktree?.conflicts) throw new Refusal(`${id} has no conflicts to resolve.`)
      await serveControl(core).send({ run, text: RESOLVE, delivery: 'steer' })
    },

    discardWorktree: ({ run }) => discardWorktree(core, run),
    bringBackWorktree: ({ run }) => bringBack(core, run),
    cleanUp: () => cleanUp(core).then(() => core.signals.everythingChanged()),
    previewUndo: ({ run, messageId, direction }) => previewRestore(core, conversationOf(run), messageId, direction),
    undo: ({ run, ...choice }) => writing(run, restoreMessage(core, conversationOf(run), choice, 'undo')),
    redo: ({ run, ...choice }) => writing(run, restoreMessage(core, conversationOf(run), choice, 'redo')),
  }
}
