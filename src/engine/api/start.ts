import type { startApi } from '../../protocol/api/control'
import type { Served } from '../../protocol/api/endpoint'
import type { Core } from '../core'
import { conversationProfile } from '../profiles/profile'
import { brief } from '../profiles/prompt'
import { createFreshRun } from '../runs/create'
import { existingProject } from './projects'

export function serveStart(core: Core): Served<typeof startApi> {
  return {
    async start({ text, images, budgetUsd, mode, ...wish }) {
      const project = existingProject(wish.project)
      core.setup.assertUsable(project)
      const profile = await conversationProfile(core, project, wish)
      const { model } = await core.setup.models.resolve(profile.model, project)
      core.hosts
        .any()
        .call('preload', { api: model.api })
        .catch(() => {})
      const post = { profile, project, cwd: project }
      const briefing = await brief(core, { ...post, child: false })
      return core.ownership.create((tree) => {
        const budget = core.store.budgets.create(budgetUsd)
        const fields = {
          ...post,
          tree,
          id: 's0',
          label: text,
          task: text,
          badge: profile.agent,
          budget,
          mode: mode ?? null,
        }
        return createFreshRun(core, null, fields, briefing, { role: 'user', source: 'person', text, images }).key
      })
    },
  }
}
