import { setTimeout as delay } from 'node:timers/promises'
import type { Engine } from '../engine/app/engine'
import type { Client } from '../protocol/api'
import type { RunView } from '../protocol/api/run-view'
import { limitFigures, reachedLimits } from '../protocol/budget'
import { checkNote } from '../protocol/checks'
import { explainEstimate, formatCost, formatModel, formatTraffic } from '../protocol/format'
import { isLive } from '../protocol/runs'
import { oneLine, plural, showInvisible } from '../protocol/text'
import type { Followed } from './follow'
import { EXIT, note, print, printJson } from './output'

interface Ending {
  status: string
  exitCode: number
  reason: string | null
  /** The arguments of `offshoot resume` that would go on from here, without the id. */
  resumeWith?: string[]
}

const LIMIT_OPTIONS = { usd: '--budget', tokens: '--budget-tokens' }
/** How long a title that is on its way may still take, once the answer is out. */
const TITLE_GRACE_MS = 1000

/** Prints the answers and how the work ended. Resolves to the exit code. */
export async function reportOutcome(
  client: Engine,
  followed: Followed,
  { json, saved }: { json: boolean; saved: boolean },
): Promise<number> {
  const { key, runs, view, interrupted } = followed
  const conversations = [...runs.values()].filter((run) => run.kind === 'conversation')
  const main = conversations.filter((run) => run.key === key)
  const forks = conversations.filter((run) => run.key !== key)
  // After a crash, the workflow may have ended before this command began to follow the work.
  const id = main[0]?.answeredBy
  const workflows = id ? [await client.call('find', { id })] : []
  const [first, ...others] = await Promise.all(
    [...(workflows.length ? workflows : main), ...forks].map((run) => answerOf(client, run)),
  )
  const { resumeWith, ...ending } = endingOf(followed, [...workflows, ...main, ...forks])
  const subagents = [...runs.values()].filter(({ kind }) => kind === 'subagent' || kind === 'external').length
  // A later message may have taken over the answer, and the pick still waits.
  const attempts = workflows[0] ?? [...runs.values()].findLast(({ forMessage }) => forMessage)
  const picked = attempts?.forMessage ? await pickedIn(client, attempts) : undefined
  const check = (picked ?? main[0])?.check

  if (!json) {
    if (first?.answer) print(first.answer)
    for (const { label, key, status, answer } of others) {
      print(`\n## Fork: ${oneLine(label, 100)} (${key}, ${status})\n\n${answer}`.trimEnd())
    }
  }
  if (!interrupted) await Promise.race([client.untilBackgroundEnds(), delay(TITLE_GRACE_MS, null, { ref: false })])
  const { spend, limitUsd, limitTokens } = (await client.call('tree', { run: key, since: view.rev })).budget

  if (json) {
    const answer = first?.answer ?? ''
    printJson({
      type: 'result',
      ...ending,
      conversation: key,
      answer,
      check,
      picked: picked?.key,
      forks: others,
      subagents,
      ...spend,
      limitUsd,
      limitTokens,
    })
  }

  if (spend.estimated) note(explainEstimate(spend))
  if (check?.state === 'failed') note(check.output)
  const problem = main[0]?.worktree?.state === 'open' && main[0].worktree.problem
  if (problem) note(`offshoot: ${showInvisible(problem)}`)
  if (ending.reason) note(`offshoot: ${ending.reason}`)
  const facts = [ending.status, ...main.map((run) => formatModel(run.profile.model))]
  if (check) facts.push(checkNote(check))
  if (subagents > 0) facts.push(plural(subagents, 'subagent'))
  note([...facts, formatTraffic(spend), formatCost(spend), saved ? `conversation ${key}` : 'not saved'].join(' · '))
  const onto = main[0]?.branch ? ` to ${showInvisible(main[0].branch.name)}` : ''
  if (picked?.worktree?.state === 'open') note(`To apply ${picked.label}${onto}: offshoot apply ${picked.key}`)
  else if (main[0]?.branch?.size.files && !resumeWith) note(`To commit${onto}: offshoot commit ${key} -m "…"`)
  if (resumeWith && saved) note(`To go on: ${['offshoot resume', ...resumeWith, key].join(' ')}`)
  return ending.exitCode
}

/** It may have ended before this command began to follow the work. */
async function pickedIn(client: Client, workflow: RunView): Promise<RunView | undefined> {
  const runs = (await client.call('tree', { run: workflow.conversation })).runs.filter(
    ({ parent }) => parent === workflow.key,
  )
  return runs.find(({ id }) => runs.some(({ picking }) => picking?.picked?.id === id))
}

/** What a conversation said on the way is not its answer. */
async function answerOf(client: Client, run: RunView) {
  const latest = async () =>
    run.kind === 'workflow'
      ? (await client.call('reports', { run: run.key })).at(-1)?.answer
      : client.call('reply', { run: run.key })
  const answer = (!isLive(run) && (await latest())) || ''
  return { key: run.key, label: run.label, status: run.status, reason: run.reason, answer }
}

/** A subagent's failure is its parent's to handle. A fork has no parent, so its failure counts. */
function endingOf({ key, runs, view, interrupted }: Followed, conversations: RunView[]): Ending {
  if (interrupted) return { status: 'interrupted', exitCode: EXIT.interrupted, reason: null, resumeWith: [] }

  const pause = view.requests.map(({ ask }) => ask).find((ask) => ask.kind === 'budget')
  if (pause) {
    const { budget } = view
    const reason = `The work is paused: it reached its budget after ${limitFigures(budget, pause.exceeded).usedOfLimit}.`
    const resumeWith = reachedLimits(budget).flatMap((unit) => [
      LIMIT_OPTIONS[unit],
      String(limitFigures(budget, unit).suggested),
    ])
    return { status: 'paused', exitCode: EXIT.overBudget, reason, resumeWith }
  }

  const held = [...runs.values()].find(({ pause }) => pause === 'usage-limit')
  if (held) {
    const end = held.retryAt ? ` The limit ends on ${new Date(held.retryAt).toLocaleString()}.` : ''
    const reason = `The work is paused: ${held.retrying}${end}`
    return { status: 'paused', exitCode: EXIT.overBudget, reason, resumeWith: [] }
  }

  const unfinished = conversations.find((run) => run.status !== 'completed')
  if (!unfinished) return { status: 'completed', exitCode: EXIT.completed, reason: null }
  if (isLive(unfinished)) {
    const reason = 'Part of the work was interrupted, and waits to be resumed.'
    return { status: 'interrupted', exitCode: EXIT.interrupted, reason, resumeWith: [] }
  }
  const { status, label } = unfinished
  const isFork = unfinished.kind === 'conversation' && unfinished.key !== key
  const reason = !isFork ? unfinished.reason : `The fork "${label}" ended ${status}: ${unfinished.reason}`
  if (status === 'cancelled') return { status, exitCode: EXIT.interrupted, reason }
  return { status, exitCode: EXIT.failed, reason, resumeWith: isFork ? undefined : [] }
}
