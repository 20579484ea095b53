import { type Check, type CheckVerdict, describeCheck } from '../../../protocol/checks'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { ToolResult } from '../../../protocol/messages'
import type { Run, RunPatch } from '../../../protocol/runs'
import { oneLine } from '../../../protocol/text'
import type { Feature } from '../../runtime/features'
import { append } from '../../runtime/history'
import { escapeTags, notice } from '../../runtime/notices'
import type { Session } from '../../runtime/session'
import { incomplete } from '../../runtime/turn'
import type { Tx } from '../../store/store'
import { clearCheck } from './clear'
import { commandRuns } from './command-runs'
import { runCheck } from './run-check'
import { dropScratch } from './scratch'

const CALL_ID = 'offshoot-check'

/** A workflow has its caller's profile, but not its caller's duties. */
const checkOf = (run: Run) => (run.kind === 'workflow' ? undefined : run.profile.check)

function pendingVerdict({ command }: Check, before?: CheckVerdict): CheckVerdict {
  return { command, state: 'pending', tries: 0, output: '', flags: [], escalatedFrom: before?.escalatedFrom }
}

function failureNotice({ command, output }: CheckVerdict, advice: string) {
  return notice(escapeTags(`The check \`${command}\` failed. ${advice}\n\n${output}`))
}

/** A verdict is about the work as it was. A run that goes on after its last try starts with none, and has all its tries. */
async function beforeTurn(session: Session): Promise<void> {
  const { store, key } = session
  const { check: verdict } = session.run()
  const check = checkOf(session.run())
  if (!check) {
    if (verdict) await store.write((tx) => tx.runs.update(key, { check: undefined }))
    return
  }
  if (!check.cleared) {
    const cleared = await clearCheck({ session, id: CALL_ID }, check)
    await store.write((tx) => {
      tx.requests.withdrawAll(key, CALL_ID)
      tx.runs.update(key, ({ profile }) =>
        profile.check?.command === check.command ? { profile: { ...profile, check: cleared } } : {},
      )
    })
  }
  const hasPassed = verdict?.state === 'passed' || verdict?.state === 'outdated'
  const isUnderWay = !hasPassed && verdict?.command === check.command && verdict.tries < check.tries
  if (isUnderWay) return
  await store.write((tx) => {
    if (verdict?.state === 'failed') append(tx, key, failureNotice(verdict, 'This was its last output.'))
    tx.runs.update(key, { check: pendingVerdict(check, verdict) })
  })
}

async function verify(session: Session): Promise<void> {
  const { store, config, key } = session
  const run = session.run()
  const check = checkOf(run)
  if (!check || run.pendingOutcome?.status !== 'completed' || run.ignoresReports || run.check?.state === 'passed')
    return
  const before = run.check ?? pendingVerdict(check)
  await store.write((tx) => tx.runs.update(key, { check: { ...before, state: 'running' } }))
  for (const feature of session.features.all) await feature.beforeCalls?.(session)
  const consent = check.cleared === 'unasked' ? undefined : check.cleared
  const result = await runCheck({ session, id: CALL_ID }, check.command, consent).catch((error) => {
    if (session.signal.aborted || !(error instanceof Refusal)) throw error
    return error
  })
  await store.write((tx) => {
    tx.journal.finish(key, CALL_ID)
    tx.requests.withdrawAll(key, CALL_ID)
    if (!(result instanceof Refusal)) return record(tx, session.run(), check, before, result)
    const reason = config.redact(`Its check could not run. ${messageOf(result)}`)
    tx.runs.update(key, { check: { ...before, state: 'pending' }, pendingOutcome: incomplete(reason) })
  })
  // The result must outlast even a power cut.
  await store.sync()
}

/** Stores a try's result, in one write with what follows from it. */
function record(tx: Tx, run: Run, check: Check, before: CheckVerdict, { text, isError }: ToolResult): void {
  const tries = before.tries + 1
  const verdict: CheckVerdict = {
    ...before,
    command: check.command,
    state: isError ? 'failed' : 'passed',
    tries,
    output: text,
  }
  tx.runs.update(run.key, { check: verdict })
  if (!isError) return
  if (tries >= check.tries) {
    const reason = `Its check \`${oneLine(check.command, 80)}\` ${describeCheck(verdict)}.`
    tx.runs.update(run.key, { pendingOutcome: incomplete(reason) })
    return
  }
  const advice = `That was try ${tries} of ${check.tries}. Fix the cause, without weakening the check or the tests, and give your whole answer again.`
  append(tx, run.key, failureNotice(verdict, advice), () => ({
    pendingOutcome: null,
    ...escalation(run, check, verdict),
  }))
}

function escalation({ profile }: Run, { escalate }: Check, verdict: CheckVerdict): RunPatch {
  if (!escalate) return {}
  const { model, thinking = profile.thinking } = escalate
  if (model === profile.model && thinking === profile.thinking) return {}
  return {
    profile: { ...profile, model, thinking },
    profileChanged: true,
    check: { ...verdict, escalatedFrom: profile.model },
  }
}

/** It comes after worktrees in the list of features, since it reads the work that they sum up at a run's end. */
export const checks: Feature = {
  kinds: { command: commandRuns },
  beforeTurn,
  onIdle: verify,
  async beforeEnd(session) {
    const { check, profile } = session.run()
    if (check?.tries) {
      const flags = await (await import('./flags')).flagsOf(session, check.command)
      await session.store.write((tx) => tx.runs.update(session.key, { check: { ...check, flags } }))
    }
    if (profile.command === '') await dropScratch(session)
  },
  report: (_store, run) => {
    const check = checkOf(run)
    return { check: run.check ?? (check && pendingVerdict(check)) }
  },
}
