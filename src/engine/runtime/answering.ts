import { Refusal } from '../../protocol/errors'
import type { Answer, Ask, Request } from '../../protocol/requests'
import type { Core } from '../app/core'
import { setLimits } from './budget'

const FITTING: Record<Ask['kind'], Answer['kind'][]> = {
  question: ['text', 'deny', 'unattended'],
  approval: ['allow', 'deny', 'unattended'],
  workflow: ['allow', 'deny', 'unattended'],
  budget: [],
}

/** Inside a write: stores the answer to an open request, with the grants that it makes. */
export function recordAnswer(core: Core, request: Request, answer: Answer): void {
  const { store, signals } = core
  const { ask } = request
  if (!FITTING[ask.kind].includes(answer.kind)) throw new Refusal(`"${answer.kind}" does not answer this ${ask.kind}.`)
  store.requests.answer(request, answer)
  if (answer.kind !== 'allow') return
  if (ask.kind === 'workflow') {
    const { mode, budgetUsd } = answer
    if (mode) store.runs.update(request.conversation, { mode })
    setLimits(core, store.runs.get(request.run).tree, { usd: budgetUsd })
    store.after(() => signals.wakeAll())
  }
  if (ask.kind !== 'approval' || !answer.remember) return
  for (const grant of ask.grants) store.grants.add(store.runs.get(request.run), answer.remember, grant)
}
