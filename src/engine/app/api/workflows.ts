import { mkdir, stat, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Served } from '../../../protocol/api/endpoint'
import type { workflowControlApi, workflowsApi } from '../../../protocol/api/workflows'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { isLive } from '../../../protocol/runs'
import { checkSteps } from '../../features/workflows/check'
import { findSavedWorkflow, readWorkflowFile, savedWorkflows, userWorkflowFolder } from '../../features/workflows/files'
import { launchForPerson, messageToRun } from '../../features/workflows/for-person'
import { progressOf, updateWorkflow } from '../../features/workflows/progress'
import { rescanWorkflow, retrySteps } from '../../features/workflows/retry'
import { startBranch } from '../../features/worktrees/branch'
import { admitMessage, setLimits } from '../../runtime/budget'
import { revive } from '../../runtime/delivery'
import { resumeInterrupted } from '../../runtime/lifecycle'
import { conversationProfile } from '../../runtime/profile'
import type { Core } from '../core'
import { existingProject } from './projects'
import { prepareSetupChange } from './setup-change'
import { prepareConversation } from './start'

export function serveWorkflows(core: Core): Served<typeof workflowsApi & typeof workflowControlApi> {
  const { store } = core

  const workflowRun = (key: RunKey) => store.runs.ofKind('workflow', key)

  return {
    steps: ({ run }) => store.snapshot(() => progressOf(store, run)),

    savedWorkflows: ({ project }) => savedWorkflows(core.config, existingProject(project)),

    async readWorkflow(input) {
      const project = existingProject(input.project)
      const stats = await stat(input.file).catch(() => undefined)
      const saved = stats?.isFile() ? undefined : await findSavedWorkflow(core.config, project, input.file)
      return readWorkflowFile(saved?.file ?? input.file, async ({ steps }) => {
        const profile = await conversationProfile(core, project, input)
        await checkSteps(core, { project, root: project, profile, depth: 0 }, steps)
      })
    },

    async saveWorkflow({ run, name, overwrite }) {
      const { project, workflow } = workflowRun(run)
      const { written } = workflow
      // `reports` names runs of this tree, and would mean others in the next.
      const steps = store.steps
        .of(run)
        .map(({ step }) => written?.steps.find(({ id }) => id === step.id) ?? step)
        .map(({ id, task, reports, ...rest }) => ({ id, task: task || undefined, ...rest }))
      const folder = userWorkflowFolder(core.config)
      const file = join(
        folder,
        `${
          name
            .toLowerCase()
            .match(/[\p{L}\p{N}]+/gu)
            ?.join('-') ?? 'workflow'
        }.yaml`,
      )
      const namesake = (await savedWorkflows(core.config, project)).find(
        (saved) => saved.name.toLowerCase() === name.toLowerCase() && saved.file !== file,
      )
      if (namesake) throw new Refusal(`${namesake.file} is named "${namesake.name}" already. Choose another name.`)
      const { stringify } = await import('yaml')
      await mkdir(folder, { recursive: true })
      await writeFile(file, stringify({ name, description: written?.description, input: written?.input, steps }), {
        flag: overwrite ? 'w' : 'wx',
      }).catch((error) => {
        throw error.code === 'EEXIST'
          ? new Refusal(`${file} already exists. Choose another name, or replace it.`)
          : error
      })
      core.signals.setupChanged()
      return file
    },

    async startWorkflow({ workflow, input, branch, ...options }) {
      const { context, create } = await prepareConversation(core, options)
      await checkSteps(core, { ...context, depth: 0 }, workflow.steps)
      const message = messageToRun(workflow, input)
      // Last, so that no refusal leaves a branch behind.
      const worktree = branch && (await startBranch(core, context.project, branch, `${workflow.name} ${input ?? ''}`))
      return core.ownership.create((tx, tree) => {
        const { key } = create(tx, tree, workflow.name, worktree)
        return { conversation: key, workflow: launchForPerson(tx, core.config, key, message) }
      })
    },

    async addWorkflow({ run: key, workflow, input, budgetUsd, budgetTokens, ...options }) {
      const change = await prepareSetupChange(core, store.runs.get(key), options)
      await checkSteps(core, { ...store.runs.get(key), ...change.patch }, workflow.steps)
      return store.write((tx) => {
        const run = store.runs.get(key)
        if (run.parent || isLive(run))
          throw new Refusal('Start the workflow in a new conversation, or when this one has finished.')
        change.apply(tx)
        tx.inbox.setAside(key)
        revive(tx, key, { messageId: admitMessage(tx, run.tree), ignoresReports: false, archived: undefined })
        setLimits(tx, core.config, run.tree, { usd: budgetUsd, tokens: budgetTokens })
        return launchForPerson(tx, core.config, key, messageToRun(workflow, input))
      })
    },

    pauseWorkflow: ({ run: key, paused }) =>
      store.write((tx) => {
        const run = workflowRun(key)
        if (!isLive(run)) return
        updateWorkflow(tx, key, { paused })
        if (!paused) resumeInterrupted(tx, core.config, key)
        if (store.runs.get(key).pause !== 'restart') rescanWorkflow(tx, key)
      }),

    retryStep: ({ run, step }) =>
      store.write((tx) => {
        retrySteps(tx, workflowRun(run).key, step)
        resumeInterrupted(tx, core.config, run)
      }),
  }
}
