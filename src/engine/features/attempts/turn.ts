// A pick's turn, in the place of a model's. Each step follows from the store, so a restart can begin it anywhere.
import { type Picking, passes } from '../../../protocol/attempts'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { isLive, type Run } from '../../../protocol/runs'
import { oneLine, plural } from '../../../protocol/text'
import { enqueueMessage } from '../../runtime/delivery'
import { cancelRuns, retry } from '../../runtime/lifecycle'
import { awaitAnswer } from '../../runtime/requests'
import { WAITING } from '../../runtime/scheduler/run-slot'
import type { Session } from '../../runtime/session'
import { COMPLETED, incomplete } from '../../runtime/turn'
import type { Tx } from '../../store/store'
import { prepareJudge, rankingBy } from './judge'
import { judgeOf, passing, updatePicking, withDescendants } from './picking'

const CALL_ID = 'pick'

const pickOf = ({ store, key }: Session) => store.runs.ofKind('pick', key)

export async function advancePick(session: Session): Promise<void> {
  const { store, key, slot } = session
  await slot.acquire()
  await store.write((tx) => takeUp(tx, key))
  const pick = pickOf(session)
  const { rule, picked } = pick.picking
  if (picked) return finish(session, picked)

  const attempts = store.runs.attemptsOf(pick)
  const candidates = attempts.filter(passes)
  const [first, second] = candidates.toSorted((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0))
  if (first && rule === 'first') return decide(session, { id: first.id, by: 'first' })
  const atWork = attempts.filter(isLive)
  if (atWork.length) return awaitAny(session, atWork, `${attempts.length - atWork.length} of ${attempts.length} done`)
  if (!first) return giveUp(session, `None of the ${plural(attempts.length, 'attempt')} passed.`)
  if (rule === 'person') return askPerson(session, candidates)
  return second ? consultJudge(session, candidates) : decide(session, { id: first.id, by: 'alone' })
}

/** A message goes on to the attempts that it can still help. Without one, a pick that had given up retries what failed. */
function takeUp(tx: Tx, key: RunKey): void {
  const pick = tx.runs.ofKind('pick', key)
  const { gaveUp, picked } = pick.picking
  const judge = judgeOf(tx, pick)
  if (judge) tx.reports.take(key, judge.key)
  const mail = tx.inbox.of(key)
  if (!mail.length && !gaveUp) return
  const attempts = tx.runs.attemptsOf(pick)
  // Once one has passed, only those that were stopped are worth more work.
  const isDue = ({ status }: Run) => (attempts.some(passes) ? status === 'cancelled' : status !== 'completed')
  const goOn = gaveUp && !picked ? attempts.filter((run) => isDue(run) && run.worktree?.state !== 'discarded') : []
  for (const { id, message, delivery } of mail) {
    tx.inbox.remove(id)
    const readers = attempts.filter((run) => (picked ? run.id === picked.id : isLive(run) || goOn.includes(run)))
    for (const run of readers) enqueueMessage(tx, tx.runs.get(run.key), message, delivery, pick.messageId)
  }
  if (!gaveUp) return
  if (!mail.length) for (const run of goOn) retry(tx, run)
  if (judge && !picked) retry(tx, judge)
  updatePicking(tx, key, { gaveUp: undefined })
}

async function awaitAny(session: Session, runs: Run[], activity: string): Promise<void> {
  const { store, signals, key, signal, slot } = session
  await store.write((tx) => tx.runs.update(key, { activity, pendingOutcome: null }))
  const hasNews = () => runs.some((run) => !store.runs.isLive(run.key)) || store.inbox.of(key).length > 0
  await slot.waitWithoutSlot(WAITING, signals.until(key, hasNews, signal))
}

/** An apply may have settled it meanwhile, and that stands. */
function decide(session: Session, picked: Picking['picked'], more: Partial<Picking> = {}): Promise<void> {
  return session.store.write((tx) =>
    updatePicking(tx, session.key, { ...more, picked: pickOf(session).picking.picked ?? picked }),
  )
}

function giveUp(session: Session, why: string): Promise<void> {
  const pendingOutcome = incomplete(session.config.redact(`Nothing was picked. ${why}`))
  return session.store.write((tx) => {
    if (!pickOf(session).picking.picked) tx.runs.update(session.key, { pendingOutcome })
  })
}

async function finish(session: Session, { id, by }: NonNullable<Picking['picked']>): Promise<void> {
  const { store, runtime, key } = session
  const rivals = () => store.runs.attemptsOf(pickOf(session)).filter((run) => run.id !== id)
  if (by === 'first') await cancelRuns(runtime, () => withDescendants(store, rivals()), `Its rival ${id} passed first.`)
  const atWork = store.runs.attemptsOf(pickOf(session)).filter((run) => run.id === id && isLive(run))
  if (atWork.length) return awaitAny(session, atWork, `Waiting for ${id}`)
  await store.write((tx) => tx.runs.update(key, { pendingOutcome: COMPLETED, activity: `Picked ${id}` }))
}

async function askPerson(session: Session, candidates: Run[]): Promise<void> {
  const { store, key } = session
  const options = candidates.map(({ label }) => label)
  const question = `Which attempt do you pick for: ${oneLine(session.run().task, 120)}`
  const request = await store.write((tx) =>
    tx.requests.open(session.run(), CALL_ID, JSON.stringify(options), { kind: 'question', question, options }),
  )
  const isMoot = () => pickOf(session).picking.picked !== undefined || store.inbox.of(key).length > 0
  const answer = await awaitAnswer({ session, id: CALL_ID }, request, isMoot)
  if (answer?.kind === 'text') {
    const named = (name: string) => name.toLowerCase() === answer.text.toLowerCase()
    const chosen =
      candidates.find(({ label }) => label === answer.text) ??
      candidates.find(({ label, id }) => named(label) || named(id))
    // Words that name no attempt are for whoever started them.
    if (!chosen) return giveUp(session, `The person answered: ${answer.text}`)
    // The person may have changed the one that they choose.
    const now = store.runs.get(chosen.key)
    if (passes(now.check?.state === 'outdated' ? { ...now, check: undefined } : now))
      return decide(session, { id: chosen.id, by: 'person' })
  } else if (answer) {
    const why = answer.kind === 'unattended' ? 'Nobody is there to choose.' : 'The person chose none.'
    return giveUp(session, why)
  }
  await store.write((tx) => tx.requests.withdrawAll(key, CALL_ID))
}

async function consultJudge(session: Session, candidates: Run[]): Promise<void> {
  const { store, key, signal } = session
  const judge = judgeOf(store, pickOf(session))
  if (!judge) {
    const start = await prepareJudge({ session, id: CALL_ID }, candidates).catch((error) => {
      if (signal.aborted || !(error instanceof Refusal)) throw error
      return error
    })
    if (start instanceof Refusal) return giveUp(session, `The judge could not start. ${start.message}`)
    return store.write((tx) => {
      signal.throwIfAborted()
      if (!pickOf(session).picking.picked) updatePicking(tx, key, { judge: start(tx)[0]?.id })
    })
  }
  if (isLive(judge)) return awaitAny(session, [judge], 'The judge is ranking them')
  if (judge.status !== 'completed') return giveUp(session, `The judge ended ${judge.status}. ${judge.reason}`)
  const ranking = rankingBy(store, judge, store.runs.attemptsOf(session.run()))
  const best = ranking.find(({ id }) => passing(store, session.run()).some((run) => run.id === id))
  if (!best) return giveUp(session, 'The judge ranked none of those that pass.')
  return decide(session, { id: best.id, by: 'judge' }, { ranking })
}
