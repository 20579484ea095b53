import type { RunKey } from '../../../protocol/ids'
import { familyOf } from '../../runtime/lifecycle'
import type { Records } from '../../store/store'
import type { Archive } from './format'

/** A conversation with all that it set off. */
export function gather(store: Records, key: RunKey): Archive {
  const family = familyOf(store, store.runs.get(key).conversation)
  const messages = new Map<number, Archive['messages'][number]>()
  const prompts: Archive['prompts'] = {}
  for (const run of family) {
    const shared = run.fork && messages.has(run.fork.at) ? run.fork.at : null
    let prev = shared
    for (const stored of store.messages.between(shared ?? 0, run.head)) {
      messages.set(stored.id, { ...stored, prev })
      prev = stored.id
      if (stored.message.role === 'epoch')
        prompts[stored.message.prompt] ??= store.messages.prompt(stored.message.prompt)
    }
  }
  const runs = family.map((run) => ({
    ...run,
    head: run.head ?? 0,
    reports: store.reports.of(run.key),
    steps: store.steps.of(run.key),
  }))
  return {
    format: 'offshoot-conversation',
    version: 1,
    runs,
    messages: [...messages.values()].sort((a, b) => a.id - b.id),
    prompts,
  }
}
