// Tells a run where it is. This goes in a message, so that the prompt stays the same for siblings and across changes.
import { hash } from 'node:crypto'
import type { RunKey } from '../../protocol/ids'
import type { Mode } from '../../protocol/permissions'
import type { Run } from '../../protocol/runs'
import { platform } from '../../system/platform'
import type { Records, Tx } from '../store/store'
import { append } from './history'
import { escapeTags, fromApp } from './notices'
import { isInWorktree, modeInForce } from './run-policy'
import type { Parts } from './runtime'
import type { Session } from './session'

type SituationParts = Parts<'store' | 'config' | 'nobodyAnswers'>

const SANDBOX =
  'Sandbox: it hides secret files and the real home, and writes elsewhere fail or are thrown away. The network is a proxy to hosts that the person allows.'
const CONFINED = `Edits in the project run unasked. Commands run unasked in a sandbox that writes only there.\n${SANDBOX}`

const MODES: Record<Mode, string> = {
  'read-only': `Nothing in the project can be changed. Commands run in a sandbox, so tests can run.\n${SANDBOX}`,
  ask: 'Edits and commands need approval, and then have no sandbox. Commands that only look run unasked in one.',
  auto: CONFINED,
  full: 'Nothing needs approval, and there is no sandbox.',
}

function rightsOf({ store, config, nobodyAnswers }: SituationParts, run: Run): string {
  const isReadOnly = store.runs.lineage(run.key).some(({ profile }) => profile.readOnly)
  const mode = isReadOnly ? 'read-only' : modeInForce(store, config, run)
  const presence = nobodyAnswers
    ? 'Nobody is there to answer: questions go unanswered, and what needs approval is refused.'
    : 'A person can answer questions and approvals.'
  const { check } = run.profile
  const duty = check ? `\nWhen you finish, Offshoot checks your work with: ${check.command}` : ''
  return `Mode: ${mode}. ${mode === 'ask' && isInWorktree(run) ? CONFINED : MODES[mode]}\n${presence}${duty}`
}

const digest = (text: string) => hash('sha1', text, 'base64url').slice(0, 8)

/** Empty if it cannot be told, which holds no run up. */
export async function gitStateOf({ hosts, config }: Parts<'hosts' | 'config'>, root: string): Promise<string> {
  const state = await hosts.query('gitState', { root }).catch(() => '')
  return state && config.redact(config.redactUnapproved(state, []))
}

function tell(tx: Tx, key: RunKey, lines: string[], digests: { rights: string; git: string }): Run {
  const text = fromApp(escapeTags(lines.filter(Boolean).join('\n')))
  return append(tx, key, { role: 'user', source: 'context', text }, ({ head }) => ({
    told: { ...digests, after: head ?? 0 },
  }))
}

/** All of it, for a run whose context begins. */
export function tellSituation(tx: Tx, parts: SituationParts, key: RunKey, git: string): Run {
  const run = tx.runs.get(key)
  const rights = rightsOf(parts, run)
  const lines = [
    `Working directory: ${run.cwd}`,
    run.cwd === run.root ? '' : `Project: ${run.root}`,
    `Platform: ${platform.name}`,
    `Date: ${new Date().toDateString()}`,
    rights,
    git,
  ]
  return tell(tx, key, lines, { rights: digest(rights), git: digest(git) })
}

/** A fork knows what its source had been told by then. */
function toldTo(store: Records, { told, fork }: Run): Run['told'] {
  const source = !told && fork && store.runs.find(fork.source)
  const inherited = source ? toldTo(store, source) : undefined
  return told ?? (fork && inherited && inherited.after < fork.at ? inherited : undefined)
}

/** Before a turn: tells what has changed. Git is asked only when a new message wakes a run, not for its own steps. */
export async function refreshSituation(session: Session): Promise<void> {
  const { runtime, store, key } = session
  const run = session.run()
  if (run.kind !== 'conversation' && run.kind !== 'subagent') return
  const told = toldTo(store, run)
  // A run can rewrite the `.git` file of its worktree, and nobody else commits there.
  const wasAway = run.pendingOutcome && run.root === run.project && store.inbox.of(key).length > 0
  const git = wasAway ? await gitStateOf(runtime, run.root) : ''
  const rights = rightsOf(runtime, session.run())
  const now = { rights: digest(rights), git: git ? digest(git) : (told?.git ?? '') }
  const news = [now.rights === told?.rights ? '' : rights, now.git === told?.git ? '' : git]
  if (news.some(Boolean)) await store.write((tx) => tell(tx, key, ['As things are now:', ...news], now))
}
