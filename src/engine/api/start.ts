import type { startApi } from '../../protocol/api/control'
import type { Served } from '../../protocol/api/endpoint'
import type { Mode } from '../../protocol/permissions'
import type { Core } from '../core'
import { type ConversationWish, conversationProfile } from '../profiles/profile'
import { brief } from '../profiles/prompt'
import { BUILT_IN_TOOLS } from '../profiles/tool-choice'
import { createFreshRun } from '../runs/create'
import { append } from '../runs/history'
import { personMessage } from '../runs/person-message'
import { admitMessage, setLimits } from '../scheduler/budget'
import { plainDefinition } from '../tools/definitions'
import { findTool } from '../tools/registry'
import { existingProject } from './projects'

async function preloadFor({ setup, hosts }: Core, reference: string, project?: string): Promise<void> {
  const { model } = await setup.models.resolve(reference, project)
  // Only a head start: whatever goes wrong here shows with the first request.
  hosts
    .any()
    .call('preload', { api: model.api })
    .catch(() => {})
}

/** Loads what the first message needs while the person is still typing it. */
export async function warmUp(core: Core): Promise<void> {
  const reference = await core.setup.models.default()
  if (reference) await preloadFor(core, reference)
  await core.agents.list()
  for (const name of BUILT_IN_TOOLS) {
    const tool = findTool(core, name)
    if (tool) plainDefinition(name, tool)
  }
}

/** Checks all that a new conversation needs. `create` then stores it, inside a write. */
export async function prepareConversation(
  core: Core,
  wish: ConversationWish & { project: string; mode?: Mode; budgetUsd?: number },
) {
  const project = existingProject(wish.project)
  core.setup.assertUsable(project)
  const profile = await conversationProfile(core, project, wish)
  await preloadFor(core, profile.model, project)
  const post = { profile, project, root: project, cwd: project }
  const briefing = await brief(core, { ...post, child: false })
  const create = (tree: string, label: string) => {
    const messageId = admitMessage(core, tree)
    setLimits(core, tree, { usd: wish.budgetUsd })
    const fields = {
      ...post,
      tree,
      id: 's0',
      label,
      task: label,
      badge: profile.agent,
      messageId,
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
        const { key, messageId } = create(tree, text)
        return append(core, key, { ...message, messageId }).key
      })
    },
  }
}
