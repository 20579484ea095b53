import type { Served } from '../../../protocol/api/endpoint'
import type { FileVersion, ReviewSubject, reviewApi, reviewControlApi } from '../../../protocol/api/review'
import { Refusal } from '../../../protocol/errors'
import { callGit, callWorkspace, copyScope } from '../../features/changes/workspace'
import { authorOf, Listings } from '../../features/review/listing'
import { revert, undoRevert } from '../../features/review/revert'
import type { Core } from '../core'

export function serveReview(core: Core): Served<typeof reviewApi & typeof reviewControlApi> {
  const { config, store } = core
  const listings = new Listings(core)
  const scopeOf = ({ run }: ReviewSubject) => copyScope(config, store.runs.get(run).project)

  async function entryOf(input: ReviewSubject & { of: FileVersion }) {
    const [entry] = await listings.find(input, [input.of])
    if (entry) return entry
    // Nothing announces what the person changes in a worktree, so the list that they see may be old.
    core.signals.treeChanged(store.runs.get(input.run).tree)
    throw new Refusal('That file has changed meanwhile. Look at its new diff first.')
  }

  return {
    review: (subject) => listings.list(subject),

    async reviewDiffs(input) {
      const entries = await listings.find(input, input.files)
      const files = entries.flatMap((entry) => entry?.sides ?? [])
      const diffs = await callGit(core, 'diffReviewed', { ...scopeOf(input), files })
      return entries.map((entry) => {
        const found = entry && diffs.shift()
        return found ? { ...found.file, diff: config.redact(found.file.diff), mixed: found.mixed } : null
      })
    },

    async reviewText(input) {
      const { sides } = await entryOf(input)
      return config.redact(await callGit(core, 'readReviewed', { ...scopeOf(input), file: sides }))
    },

    async lineAuthor(input) {
      const { file, changes } = await entryOf(input)
      const index = await callWorkspace(core, 'changeOfLine', { ...scopeOf(input), changes, text: input.text })
      const change = changes[index] ?? changes.at(-1)
      return change ? authorOf(change) : file.place
    },

    async revert(input) {
      await listings.list(input)
      return revert(core, await entryOf(input), input.hunk)
    },
    undoRevert: ({ run, write }) => undoRevert(core, store.runs.get(run), write),
  }
}
