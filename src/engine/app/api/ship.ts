import type { Served } from '../../../protocol/api/endpoint'
import type { shipApi, shipControlApi } from '../../../protocol/api/ship'
import type { RunKey } from '../../../protocol/ids'
import { listPaths } from '../../../protocol/text'
import { feedbackOn, openPullRequest, readPullRequest } from '../../features/ship/pull-request'
import { commitWork, draftOf, pushWork } from '../../features/ship/ship'
import { freeFolder, updateFromBase } from '../../features/worktrees/branch'
import { tellAgent } from '../../runtime/notices'
import type { Core } from '../core'
import { serveControl } from './control'

const RESOLVE = 'Resolve the conflicts with the base. Remove every marker, and keep what both sides meant.'

export function serveShip(core: Core): Served<typeof shipApi & typeof shipControlApi> {
  const { store } = core
  const control = serveControl(core)
  const conversation = (key: RunKey) => store.runs.ofKind('conversation', key)

  return {
    shipDraft: ({ run }) => draftOf(core, conversation(run)),
    pullRequest: ({ run }) => readPullRequest(core, conversation(run)),
    commit: ({ run, ...request }) => commitWork(core, conversation(run), request),
    push: ({ run, approved }) => pushWork(core, conversation(run), approved),
    openPullRequest: ({ run, ...request }) => openPullRequest(core, conversation(run), request),
    freeFolder: ({ run, confirmed }) => freeFolder(core, run, confirmed),

    async sendFeedback({ run, comment }) {
      await control.checkReady({ run })
      const feedback = await feedbackOn(core, conversation(run), comment)
      await store.write((tx) => tx.inbox.add(run, 'steer', feedback))
      const text = comment
        ? 'Weigh this review comment, and act on it if it is right.'
        : 'Find and fix the cause of this failure.'
      await control.send({ run, text, delivery: 'steer' })
    },

    async updateFromBase({ run, toAgent }) {
      if (toAgent) await control.checkReady({ run })
      const { commits, conflicts, base, isDone } = await updateFromBase(core, run, toAgent)
      if (!isDone) return { commits, conflicts }
      const marked = conflicts.length ? ` Conflicts are marked in: ${listPaths(conflicts)}.` : ''
      await store.write((tx) =>
        tellAgent(tx, conversation(run), `The person merged ${base} into your branch.${marked}`),
      )
      if (marked) await control.send({ run, text: RESOLVE, delivery: 'steer' })
      return { commits, conflicts }
    },
  }
}
