import { messageOf, Refusal } from '../../../protocol/errors'
import type { ExternalAction } from '../../../protocol/host'
import type { Access } from '../../../protocol/permissions'
import type { Approval } from '../../../protocol/requests'
import { judge } from '../../policy/judge'
import { introduced } from '../../runtime/notices'
import { authorize } from '../../runtime/requests'
import { CLOSING, type Session } from '../../runtime/session'

/** Stands in for a call's id. It is the same after a restart, so an answer given meanwhile is found when the agent asks again. */
const ASKER = 'external'

/** Decides the permission requests of one turn of an external agent, one at a time. */
export class Approvals {
  private readonly waiting = new Map<number, AbortController>()
  private queue: Promise<void> = Promise.resolve()

  constructor(private readonly session: Session) {
    const { store, key } = session
    // What an earlier process of the agent asked can no longer be answered.
    session.writeInBackground((tx) => {
      for (const request of store.requests.unanswered(session.run().tree))
        if (request.run === key) tx.requests.withdraw(request)
    })
  }

  /** `settle` gets the refusal, if there is one. It is not called for a request that was withdrawn. */
  ask(ask: number, action: ExternalAction, settle: (refusal?: string) => void): void {
    const controller = new AbortController()
    const signal = AbortSignal.any([controller.signal, this.session.signal])
    this.waiting.set(ask, controller)
    this.queue = this.queue.then(async () => {
      const refusal = await this.check(action, signal).then(() => undefined, messageOf)
      this.forget()
      // It works on whatever the answer, so it needs its slot back. That fails only if the run is halted.
      await this.session.slot.acquire().catch(() => {})
      if (!signal.aborted) settle(refusal)
    })
  }

  withdraw(ask: number): void {
    this.waiting.get(ask)?.abort()
  }

  async close(): Promise<void> {
    for (const controller of this.waiting.values()) controller.abort()
    await this.queue
    this.forget()
  }

  private forget(): void {
    const { key, signal } = this.session
    if (signal.reason !== CLOSING) this.session.writeInBackground((tx) => tx.requests.withdrawAll(key, ASKER))
  }

  private async check(action: ExternalAction, signal: AbortSignal): Promise<void> {
    const { session } = this
    const { store, config, key } = session
    const { profile, cwd } = session.run()
    const requester = { session, id: ASKER, signal }
    const subject = config.redact(subjectOf(action))
    const access: Access = { kind: 'foreign', tool: `acp__${profile.agent}__${action.kind}`, subject, readOnly: false }
    const diff = config.redact(action.changes.map((change) => change.diff).join('\n')) || undefined
    const preview = async () => ({ diff })
    const request = () => store.requests.find<Approval>(key, ASKER, JSON.stringify(access))
    if (request()?.ask.diff !== diff) this.forget()

    // The rules for our own tools can only tighten. In `full`, the verdict is theirs alone.
    const policy = session.policy()
    const isAskedAnyway = (await judge(access, policy)).action !== 'allow'
    for (const equivalent of equivalents(action, cwd)) {
      const verdict = await judge(equivalent, { ...policy, mode: 'full' })
      if (verdict.action === 'deny') throw new Refusal(verdict.reason)
      if (verdict.action === 'ask' && !isAskedAnyway) await authorize(requester, equivalent, preview)
    }
    try {
      await authorize(requester, access, preview)
    } finally {
      this.passOnNote(request(), subject)
    }
  }

  /** The protocol's answer has no room for a note, so that follows as a message. */
  private passOnNote(request: { id: number } | undefined, subject: string): void {
    const { store } = this.session
    const answer = request && store.requests.answerTo(request.id)
    if (answer?.kind !== 'deny' || !answer.note) return
    const message = introduced('person', 'The person denied a request of yours, and left this note:', answer.note)
    const text = `${message.text}\n\nThe request was: ${subject}`
    this.session.writeInBackground((tx) => tx.inbox.add(this.session.key, 'steer', { ...message, text }))
  }
}

/** All that the agent has said about what it will do, short of a diff. */
function subjectOf({ kind, title, command, input, paths, changes }: ExternalAction): string {
  if (command) return command
  if (changes.length || (kind === 'read' && paths.length)) return paths.join('\n')
  const details = JSON.stringify(input)
  return [title, ...paths, details !== '{}' && details].filter(Boolean).join('\n')
}

/** What the action would be if one of our own tools did it. */
function equivalents({ kind, title, command, input, paths }: ExternalAction, cwd: string): Access[] {
  const line = command ?? (kind === 'execute' ? title : '')
  if (line) return [{ tool: 'bash', kind: 'command', command: line, cwd, unsandboxed: false }]
  if (kind === 'fetch' && typeof input.url === 'string') return [{ tool: 'fetch', kind: 'fetch', url: input.url }]
  const tool = ['read', 'search'].includes(kind) ? 'read' : 'edit'
  return paths.map((path) => ({ tool, kind: tool, path }))
}
