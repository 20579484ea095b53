import type { startApi } from '../../../protocol/api/control'
import type { Served } from '../../../protocol/api/endpoint'
import { splitFiles } from '../../../protocol/attached-files'
import type { Mode } from '../../../protocol/permissions'
import type { Worktree } from '../../../protocol/worktrees'
import { withAttempts } from '../../features/attempts/for-message'
import { launchForPerson } from '../../features/workflows/for-person'
import { startBranch } from '../../features/worktrees/branch'
import { admitMessage, setLimits } from '../../runtime/budget'
import { openWith } from '../../runtime/delivery'
import { HostLost } from '../../runtime/hosts/host'
import { createFreshRun } from '../../runtime/lifecycle'
import { type ConversationOptions, conversationProfile } from '../../runtime/profile'
import { buildPrompt } from '../../runtime/prompt'
import type { Parts } from '../../runtime/runtime'
import { gitStateOf, tellSituation } from '../../runtime/situation'
import { plainDefinition } from '../../runtime/tool'
import type { Tx } from '../../store/store'
import type { Core } from '../core'
import { existingProject } from './projects'
import { typedMessage } from './slash-commands'

async function preloadFor(
  { config, hosts }: Parts<'config' | 'hosts'>,
  reference: string,
  project?: string,
): Promise<void> {
  const { model } = await config.models.resolve(reference, project)
  // Only a head start: whatever goes wrong here shows with the first request.
  hosts
    .any()
    .call('preload', { api: model.api })
    .catch(() => {})
}

/** Loads what the first message needs while the person is still typing it. */
export async function warmUp(core: Core): Promise<void> {
  const reference = await core.config.models.default()
  if (reference) await preloadFor(core, reference)
  await core.config.agents.list()
  for (const [name, tool] of core.features.builtInTools) plainDefinition(name, tool)
}

/** Checks all that a new conversation needs. `create` then stores it. */
export async function prepareConversation(
  core: Core,
  options: ConversationOptions & { project: string; mode?: Mode; budgetUsd?: number; budgetTokens?: number },
) {
  const project = existingProject(options.project)
  core.config.assertUsable(project)
  const looking = gitStateOf(core, project)
  const profile = await conversationProfile(core, project, options)
  await preloadFor(core, profile.model, project)
  const context = { profile, project, root: project, cwd: project }
  // With no host to read the instructions, the message is kept all the same. The first turn tries again, or fails with the cause.
  const builtPrompt = await buildPrompt(core, { ...context, child: false }).catch((error) =>
    error instanceof HostLost ? undefined : Promise.reject(error),
  )
  const git = await looking
  const create = (tx: Tx, tree: string, label: string, worktree: Worktree | null = null) => {
    const messageId = admitMessage(tx, tree)
    setLimits(tx, core.config, tree, { usd: options.budgetUsd, tokens: options.budgetTokens })
    const fields = {
      ...context,
      tree,
      id: 's0',
      label,
      task: label,
      badge: profile.agent,
      messageId,
      worktree,
      mode: options.mode ?? null,
      profileChanged: !builtPrompt,
    }
    const run = createFreshRun(tx, null, fields, builtPrompt)
    // One with a worktree is told where it is once that has a place.
    return builtPrompt && !worktree ? tellSituation(tx, core, run.key, git) : run
  }
  return { context, create }
}

export function serveStart(core: Core): Served<typeof startApi> {
  return {
    async start({ text, images, attempts, branch, ...options }) {
      const { context, create } = await prepareConversation(core, options)
      const message = await typedMessage(core, { ...context, parent: null }, text, images)
      const attempt = attempts && (await withAttempts(core, { ...context, depth: 0 }, message, attempts, false))
      // Last, so that no refusal leaves a branch behind.
      const worktree = branch && (await startBranch(core, context.project, branch, splitFiles(text).words))
      return core.ownership.create((tx, tree) => {
        const { key, messageId } = create(tx, tree, splitFiles(text).words, worktree)
        tx.runs.update(key, { titling: 'due' })
        if (attempt) launchForPerson(tx, core.config, key, attempt)
        else openWith(tx, key, { ...message, messageId })
        return key
      })
    },
  }
}
