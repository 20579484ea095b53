import type { Client } from '../protocol/api'
import type { TreeView } from '../protocol/api/views'
import { accessSubject } from '../protocol/format'
import { askerNames, type Request } from '../protocol/requests'
import { oneLine, showInvisible } from '../protocol/text'
import { note } from './output'
import type { Progress } from './progress'

export const isAtTerminal = () => process.stdin.isTTY && process.stderr.isTTY && !process.stdin.readableEnded

/** Gets each request answered: by the person, one at a time, or else with the word that nobody is there. */
export class RequestAnswerer {
  readonly #client: Client
  readonly #progress: Progress
  readonly #wake: () => void
  #attended = isAtTerminal()
  #asking: { id: number; withdraw: AbortController } | undefined
  #failure: { error: unknown } | undefined
  /** Answered, though the view may still show them. */
  readonly #answered = new Set<number>()
  /** Budget pauses that the person left in place. */
  readonly #left = new Set<number>()

  /** `wake` is called when the person has dealt with a request. */
  constructor(client: Client, progress: Progress, wake: () => void) {
    this.#client = client
    this.#progress = progress
    this.#wake = wake
  }

  /** Resolves to whether an answer is still to come or to take effect. Never waits for the person. */
  async attend(view: TreeView): Promise<boolean> {
    if (this.#failure) throw this.#failure.error
    const open = view.requests.filter(({ id, ask }) => ask.kind !== 'budget' || (this.#attended && !this.#left.has(id)))
    const unanswered = open.filter(({ id }) => !this.#answered.has(id))
    if (this.#asking) {
      if (!open.some(({ id }) => id === this.#asking?.id)) this.#asking.withdraw.abort()
      return true
    }
    if (!this.#attended) for (const request of unanswered) await this.#answerForNobody(request)
    else if (unanswered[0]) void this.#ask(unanswered[0], view)
    return open.length > 0
  }

  close(): void {
    this.#asking?.withdraw.abort()
  }

  async #ask(request: Request, view: TreeView): Promise<void> {
    const withdraw = new AbortController()
    this.#asking = { id: request.id, withdraw }
    try {
      const { askPerson } = await import('./ask-person')
      const reply = await this.#progress.stepAside(() => askPerson(request, view.budget, withdraw.signal))
      if (withdraw.signal.aborted) return
      if (reply.kind === 'unattended') this.#attended = false
      else if (reply.kind === 'leave') this.#left.add(request.id)
      else if (reply.kind === 'budget')
        await this.#client.call('setBudget', { run: request.conversation, ...reply.limit })
      else {
        this.#answered.add(request.id)
        await this.#client.call('answer', { run: request.run, request: request.id, answer: reply })
      }
    } catch (error) {
      this.#failure = { error }
    } finally {
      this.#asking = undefined
      this.#wake()
    }
  }

  async #answerForNobody(request: Request): Promise<void> {
    const { id, run, ask } = request
    if (ask.kind === 'budget') return
    this.#answered.add(id)
    const name = oneLine(askerNames(request), 200)
    const refused = `refused "${name}" an approval, as nobody is there to give it`
    const notice =
      ask.kind === 'question'
        ? `"${name}" was told that nobody is there to answer its question: ${oneLine(ask.question, 300)}`
        : ask.kind === 'workflow'
          ? `${refused}: the workflow ${oneLine(ask.name, 60)} (set workflows.approve to false, or use --workflow FILE)`
          : `${refused}: ${ask.access.tool} ${oneLine(showInvisible(accessSubject(ask.access)), 300)} (allow it with ${ask.access.kind === 'network' ? 'a "network"' : '--mode or a permission'} rule)`
    await this.#progress.stepAside(() => note(`offshoot: ${notice}`))
    await this.#client.call('answer', { run, request: id, answer: { kind: 'unattended' } })
  }
}
