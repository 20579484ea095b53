import type { Client } from '../protocol/api'
import type { RunView } from '../protocol/api/run-view'
import type { RunKey } from '../protocol/ids'
import type { Request } from '../protocol/requests'
import { isLive } from '../protocol/runs'
import { printJson } from './output'

/** What scripts may rely on in a run. */
export function runJson(run: RunView) {
  const { key, id, kind, parent, depth, label, task, status, pause, reason, turns, spend, startedAt, endedAt } = run
  const { agent, model } = run.profile
  const forkOf = run.fork?.source ?? null
  return {
    key,
    id,
    kind,
    parent,
    forkOf,
    depth,
    label,
    task,
    agent,
    model,
    status,
    pause,
    reason,
    turns,
    spend,
    startedAt,
    endedAt,
    progress: run.progress,
  }
}

/** Writes the events of `--json`, all but the result. */
export class EventWriter {
  readonly #client: Client
  readonly #began: number
  /** Each run's newest message that was read. */
  readonly #heads = new Map<RunKey, number>()
  readonly #requests = new Set<number>()

  constructor(client: Client, conversation: RunKey, began: number) {
    this.#client = client
    this.#began = began
    printJson({ type: 'start', conversation })
  }

  /** `moved` are those of `changed` that are new or have a new status. A run's end follows its last message. */
  async write(changed: RunView[], moved: RunView[], requests: Request[]): Promise<void> {
    const writeRun = (run: RunView) => printJson({ type: 'run', ...runJson(run) })
    for (const run of moved) if (isLive(run)) writeRun(run)
    for (const run of changed) await this.#writeMessages(run)
    for (const run of moved) if (!isLive(run)) writeRun(run)
    for (const request of requests) {
      if (!this.#requests.has(request.id)) printJson({ type: 'request', ...request })
      this.#requests.add(request.id)
    }
  }

  async #writeMessages({ key, fork }: RunView): Promise<void> {
    const after = this.#heads.get(key) ?? fork?.at ?? 0
    const { messages } = await this.#client.call('transcript', { run: key, after })
    this.#heads.set(key, messages.at(-1)?.id ?? after)
    for (const stored of messages) {
      if (stored.run === key && stored.at >= this.#began) printJson({ type: 'message', ...stored })
    }
  }
}
