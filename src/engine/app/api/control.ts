import type { controlApi } from '../../../protocol/api/control'
import type { Served } from '../../../protocol/api/endpoint'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { isLive, type Run } from '../../../protocol/runs'
import { oneLine } from '../../../protocol/text'
import { withAttempts } from '../../features/attempts/for-message'
import { cleanUp } from '../../features/changes/clean-up'
import { provideForForks } from '../../features/forks/inherited'
import { checkSteps } from '../../features/workflows/check'
import { launchForPerson } from '../../features/workflows/for-person'
import { retrySteps } from '../../features/workflows/retry'
import { assertNoUnappliedWork, releaseWorktrees } from '../../features/worktrees/settle'
import { admitMessage, setLimits } from '../../runtime/budget'
import { requestGroups } from '../../runtime/cards'
import { canCompact } from '../../runtime/compaction'
import { enqueueMessage, revive } from '../../runtime/delivery'
import { cancelRuns, familyOf, resumeInterrupted, retry } from '../../runtime/lifecycle'
import { forgetOutputs } from '../../runtime/long-output'
import { liftUsageLimit } from '../../runtime/outages'
import { refreshedProfile } from '../../runtime/profile'
import { instructionChanges } from '../../runtime/prompt'
import { recordAnswer } from '../../runtime/requests'
import { chosenMode } from '../../runtime/run-policy'
import type { Core } from '../core'
import { forkForPerson } from './person-forks'
import { existingProject } from './projects'
import { prepareSetupChange } from './setup-change'
import { typedMessage } from './slash-commands'

/** What the person can do to a run. Each is called in the engine that drives the run's tree. */
export function serveControl(core: Core): Served<typeof controlApi> {
  const { store, config, hosts, signals } = core
  const { runs } = store

  function conversation(key: RunKey): Run {
    const run = runs.get(key)
    if (run.parent) throw new Refusal(`${run.id} is a subagent. This works only on a conversation.`)
    return run
  }

  /** Refuses before anything is stored, so that the front end still has what was typed. */
  async function readyToWork(key: RunKey, newModel?: string): Promise<Run> {
    const run = runs.get(key)
    config.assertUsable(existingProject(run.project))
    if (run.kind !== 'external' && run.kind !== 'command')
      await config.models.resolve(newModel ?? run.profile.model, run.project)
    const lead = runs.get(run.conversation)
    const profile = await refreshedProfile(core, lead)
    if (JSON.stringify(profile) === JSON.stringify(lead.profile)) return run
    const newTools = profile.tools.join() !== lead.profile.tools.join()
    await store.write((tx) =>
      tx.runs.update(lead.key, ({ profileChanged }) => ({ profile, profileChanged: profileChanged || newTools })),
    )
    signals.wakeAll()
    return runs.get(key)
  }

  async function stop(key: RunKey): Promise<void> {
    await cancelRuns(core, () => familyOf(store, key), 'Stopped by the person.')
    for (const run of familyOf(store, key)) hosts.release(run.key)
  }

  return {
    async send({ run: key, text, images, attempts, budgetUsd, budgetTokens, delivery, setup: options = {} }) {
      const change = await prepareSetupChange(core, runs.get(key), options)
      const target = { ...(await readyToWork(key, change.patch.profile?.model)), ...change.patch }
      const message = await typedMessage(core, target, text, images)
      const attempt = attempts && (await withAttempts(core, target, message, attempts, true))
      const changes = target.epoch === null ? undefined : await instructionChanges(core, target)
      await store.write((tx) => {
        if (attempt && (target.parent || runs.isLive(key)))
          throw new Refusal('Start attempts in a new conversation, or when this one has finished.')
        change.apply(tx)
        resumeInterrupted(tx, config, key)
        liftUsageLimit(tx, core, target.tree)
        const before = runs.get(key)
        // A child that is at work goes on working for the message that launched it.
        const messageId = before.parent && isLive(before) ? before.messageId : admitMessage(tx, before.tree)
        setLimits(tx, config, before.tree, { usd: budgetUsd, tokens: budgetTokens })
        const run = tx.runs.update(key, {
          messageId,
          ignoresReports: false,
          archived: undefined,
          awaitsWorkflow: undefined,
        })
        if (attempt) {
          tx.inbox.setAside(key)
          if (changes) tx.inbox.add(key, 'steer', changes)
          revive(tx, key)
          return void launchForPerson(tx, config, key, attempt)
        }
        if (changes) tx.inbox.add(key, delivery, changes)
        enqueueMessage(tx, run, run.parent && isLive(before) ? message : { ...message, messageId }, delivery, messageId)
      })
    },

    withdraw: ({ run: key, id }) =>
      store.write((tx) => {
        const queued = store.inbox.all(key).find((queued) => queued.id === id)
        if (!queued) throw new Refusal('That message has been read already.')
        tx.inbox.withdraw(key, id)
        const { shown, text, images } = queued.message
        return { text: shown ?? text, images }
      }),

    async configure({ run: key, ...options }) {
      await store.write((await prepareSetupChange(core, conversation(key), options)).apply)
    },

    async checkReady({ run }) {
      await readyToWork(run)
    },

    interrupt: ({ run }) =>
      runs.get(run).parent ? stop(run) : cancelRuns(core, () => [runs.get(run)], 'Interrupted by the person.'),

    stop: ({ run }) => stop(run),

    async resume({ run: key }) {
      await readyToWork(key)
      await store.write((tx) => {
        const run = runs.get(key)
        const isUnfinished = ({ kind, status, messageId }: Run) =>
          kind === 'workflow' && status !== 'completed' && messageId >= run.messageId
        const workflows = familyOf(tx, key).filter(
          (member) => isUnfinished(member) && (member.key === key || member.status !== 'cancelled'),
        )
        const onlyWaited = workflows.some(
          (workflow) => workflow.key === key || (run.kind === 'conversation' && workflow.key === run.awaitsWorkflow),
        )
        liftUsageLimit(tx, core, run.tree)
        if (!resumeInterrupted(tx, config, key) && !onlyWaited) retry(tx, run)
        for (const workflow of workflows) retrySteps(tx, workflow.key)
      })
    },

    async answer({ run: key, request: id, answer }) {
      const open = () =>
        requestGroups(store, runs.get(key).tree).find((group) => group.some((one) => one.id === id)) ?? []
      const ask = open()[0]?.ask
      if (ask?.kind === 'workflow' && answer.kind === 'allow' && answer.steps) {
        await checkSteps(core, runs.get(key), answer.steps, ask.existing)
      }
      await store.write((tx) => {
        for (const request of open()) {
          recordAnswer(tx, config, request, answer)
          // A grant may settle the requests of other runs too.
          resumeInterrupted(tx, config, answer.kind === 'allow' && answer.remember ? request.conversation : request.run)
        }
      })
    },

    setBudget: ({ run: key, usd, tokens }) =>
      store.write((tx) => {
        const { tree } = runs.get(key)
        // The pause holds the whole tree, so a new amount also resumes what a restart has left in its other conversations.
        if (store.requests.budgetPause(tree))
          for (const run of runs.liveInTree(tree)) if (run.pause === 'restart') revive(tx, run.key)
        setLimits(tx, config, tree, { usd, tokens })
      }),

    async compact({ run: key, note }) {
      await readyToWork(key)
      if (!canCompact(store, conversation(key))) throw new Refusal('There is nothing to compact yet.')
      await store.write((tx) => {
        if (!isLive(tx.runs.update(key, { compact: true, compactNote: note }))) revive(tx, key)
      })
      signals.wake(key)
    },

    async fork({ run, ...options }) {
      return forkForPerson(core, options.note ? await readyToWork(run) : runs.get(run), options)
    },

    async organize({ run: key, ...changes }) {
      await store.write((tx) =>
        tx.runs.update(key, ({ label }) => ({
          ...changes,
          label: oneLine(changes.label ?? label, 200),
          ...(changes.label !== undefined && { titling: undefined }),
          keptFrom: Date.now(),
        })),
      )
    },

    async delete({ run: key }) {
      const deleted = conversation(key)
      const doomed = () => [runs.get(key), ...runs.descendants(key)]
      // Before anything is stopped, since a refusal must leave the work as it was.
      await assertNoUnappliedWork(core, doomed())
      await cancelRuns(core, doomed, 'Deleted.')
      await releaseWorktrees(core, doomed())
      hosts.release(key)
      const gone = doomed()
      await store.write((tx) => {
        const heads = doomed().map((run) => run.head)
        // The agent's forks followed its mode, and must not come out with a wider one.
        for (const fork of runs.forksOf([key])) {
          if (fork.fork?.source === key && !fork.parent) tx.runs.update(fork.key, { mode: chosenMode(tx, fork.key) })
        }
        provideForForks(tx, core, deleted)
        tx.runs.deleteConversation(deleted)
        tx.messages.collect(heads)
      })
      await cleanUp(core, { deleted: gone })
      await forgetOutputs(core, key)
    },
  }
}
