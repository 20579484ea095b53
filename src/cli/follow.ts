import type { Client } from '../protocol/api'
import type { RunView } from '../protocol/api/run-view'
import type { TreeView } from '../protocol/api/views'
import { explainWait, formatModel } from '../protocol/format'
import { type RunKey, treeOf } from '../protocol/ids'
import { isLive } from '../protocol/runs'
import { tuneForRuns } from '../system/many-runs'
import { EventWriter } from './events'
import { note } from './output'
import { openProgress } from './progress'
import { RequestAnswerer } from './request-answerer'

export interface Followed {
  key: RunKey
  /** The runs that took part, in launch order, as last seen. The conversation is always among them. */
  runs: Map<RunKey, RunView>
  /** The last view. Its `runs` are only the last to change. */
  view: TreeView
  interrupted: boolean
}

interface Options {
  /** Runs that ended before this time belong to earlier messages. */
  began: number
  json: boolean
  signal: AbortSignal
}

const stageOf = (run?: RunView) => JSON.stringify([run?.status, run?.progress])

/** Shows a conversation's tree and deals with its requests, until nothing more will happen or the signal aborts. */
export async function follow(client: Client, key: RunKey, { began, json, signal }: Options): Promise<Followed> {
  const runs = new Map<RunKey, RunView>()
  const progress = openProgress(runs, json)
  const events = json ? new EventWriter(client, key, began) : undefined

  let changed = Promise.withResolvers<void>()
  const wake = () => changed.resolve()
  const answerer = new RequestAnswerer(client, progress, wake)
  const unsubscribe = client.subscribe((changes) => {
    if (changes.everything || changes.trees.includes(treeOf(key))) wake()
  })
  signal.addEventListener('abort', wake)

  try {
    for (let since = 0; ; ) {
      changed = Promise.withResolvers()
      const view = await client.call('tree', { run: key, since })
      since = view.rev
      const current = view.runs.filter((run) => run.key === key || isLive(run) || (run.endedAt ?? 0) >= began)
      const moved = current.filter((run) => stageOf(runs.get(run.key)) !== stageOf(run))
      for (const text of new Set(current.flatMap((run) => newsOf(runs.get(run.key), run))))
        await progress.stepAside(() => note(`offshoot: ${text}`))
      for (const run of current) runs.set(run.key, run)
      tuneForRuns(runs.size)
      progress.update(moved)
      await events?.write(current, moved, view.requests)

      if (signal.aborted) return { key, runs, view, interrupted: true }
      const answering = await answerer.attend(view)
      if (view.settled && !answering) return { key, runs, view, interrupted: false }
      if (!signal.aborted) await changed.promise
    }
  } finally {
    unsubscribe()
    answerer.close()
    progress.close()
  }
}

/** What the lines of subagents do not show: a change of model, and the wait of the conversation itself. */
function newsOf(before: RunView | undefined, run: RunView): string[] {
  const [was, model] = [before?.profile.model, run.profile.model]
  if (was && was !== model) return [`${formatModel(model)} takes over from ${formatModel(was)}.`]
  const wait = run.id === 's0' && run.retryAt !== before?.retryAt && explainWait(run, Date.now())
  return wait ? [wait] : []
}
