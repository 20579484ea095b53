import { stage } from '../requests/playbook'
import { call } from '../support/model-server'

/** A step whose task is the cue for the play of its own name. */
export const step = (id, needs = [], rest = {}) => ({ id, task: id, needs, ...rest })
export const workflow = (steps, rest = {}) => call('workflow', { name: 'graph', steps, ...rest })
export const add = (...steps) => call('workflow', { id: 's1', steps })
export const submit = (result) => call('submit', { result })
export const manage = (action, rest = {}) => call('subagents', { action, ids: ['s1'], ...rest })

export const FAILURE = { status: 400, message: 'The model broke' }
export const HANG = { fault: 'hang' }
export const DELEGATES = { tools: ['subagent'] }
export const SURVEY = step('survey', [], { outputSchema: { type: 'object' } })

/** Gives `reply` to the first request, and `then` to later ones. */
export function once(reply, then) {
  const replies = [reply]
  return (request) => replies.pop() ?? then ?? `${request.cue} done`
}

/** Ways to look at the conversation `key`, whose workflow is its first. */
export function watch(app, key) {
  const find = ({ runs }, label) => runs.find((run) => run.label === label)
  const flow = async () => (await app.untilTree(key, ({ runs }) => runs.find((run) => run.kind === 'workflow'))).key
  return {
    key,
    flow,
    run: async (label) => find(await app.tree(key), label),
    reaches: (label, status) => app.untilTree(key, (view) => find(view, label)?.status === status && find(view, label)),
    card: () => app.untilTree(key, ({ requests }) => requests[0]),
    done: () => app.ended(key),
    async states() {
      const progress = await app.call('steps', { run: await flow() })
      return Object.fromEntries(progress.map(({ step, state }) => [step.id, state]))
    },
  }
}

/** Starts a conversation on the play `go`. The plays `a` to `f` just answer, and nothing asks for approval by default. */
export async function begin(plays, { config, prepare, start, ...options } = {}) {
  const idle = Object.fromEntries([...'abcdef'].map((name) => [name, []]))
  const app = await stage({ ...idle, ...plays }, { ...options, config: { workflows: { approve: false }, ...config } })
  await prepare?.(app.world)
  return {
    ...app,
    ...watch(app, await app.start('go', start)),
    /** The cues of the plays that the model was asked to begin, in order, without the conversation's. */
    started: () => app.server.requests.flatMap(({ cue, step }) => (step === 0 && cue !== 'go' ? cue : [])),
    /** What one call of the conversation returned. */
    outcome: (turn = 0) => app.results('go', turn)[0],
  }
}

/** As `begin`, once all runs have ended. */
export async function finish(plays, options?) {
  const app = await begin(plays, options)
  await app.done()
  return app
}
