import type { startApi } from '../../protocol/api/control'
import type { Served } from '../../protocol/api/endpoint'
import type { Mode } from '../../protocol/permissions'
import type { Core } from '../core'
import { type ConversationWish, conversationProfile } from '../profiles/profile'
import { brief } from '../profiles/prompt'
import { createFreshRun } from '../runs/create'
import { append } from '../runs/history'
import { personMessage } from '../runs/person-message'
import { existingProject } from './projects'

/** Checks all that a new conversation needs. `create` then stores it, inside a write. */
export async function prepareConversation(
  core: Core,
  wish: ConversationWish & { project: string; mode?: Mode; budgetUsd?: number },
) {
  const project = existingProject(wish.project)
  core.setup.assertUsable(project)
  const profile = await conversationProfile(core, project, wish)
  const { model } = await core.setup.models.resolve(profile.model, project)
  // Only a head start: whatever goes wrong here shows with the first request.
  core.hosts
    .any()
    .call('preload', { api: model.api })
    .catch(() => {})
  const post = { profile, project, root: project, cwd: project }
  const briefing = await brief(core, { ...post, child: false })
  const create = (tree: string, label: string) => {
    const budget = core.store.budgets.create(wish.budgetUsd)
    const fields = {
      ...post,
      tree,
      id: 's0',
      label,
      task: label,
      badge: profile.agent,
      budget,
      mode: wish.mode ?? null,
    }
    return createFreshRun(core, null, fields, briefing)
  }
  return { post, create }
}

export function serveStart(core: Core): Served<typeof startApi> {
  return {
    async start({ text, images, ...wish }) {
      const { post, create } = await prepareConversation(core, wish)
      const message = await personMessage(core, { ...post, parent: null }, text, images)
      return core.ownership.create((tree) => {
        const { key, budget } = create(tree, text)
        return append(core, key, { ...message, budget }).key
      })
    },
  }
}
