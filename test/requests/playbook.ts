import { openApp } from '../support/engine'
import { call } from '../support/model-server'

/**
 * A script made of plays. A run follows the play that the latest of its messages names on a line of its own, one step a
 * turn, and then answers "NAME done". A step is a reply, or a function from the request to one.
 */
export function playbook(plays) {
  const cueIn = ({ role, text }) => role === 'user' && text.split('\n').findLast((line) => Object.hasOwn(plays, line))
  return (request) => {
    const at = request.messages.findLastIndex(cueIn)
    if (at < 0) return 'ok'
    request.cue = cueIn(request.messages[at])
    request.step = request.messages.slice(at).filter(({ role }) => role === 'assistant').length
    const step = plays[request.cue][request.step] ?? `${request.cue} done`
    return typeof step === 'function' ? step(request) : step
  }
}

/** An engine whose model follows these plays, with ways to look at what each play was sent. */
export async function stage(plays, options = {}) {
  const app = await openApp({ script: playbook(plays), ...options })
  const sent = (cue, step = 0) => app.server.requests.findLast((one) => one.cue === cue && one.step === step)
  return {
    ...app,
    sent,
    /** The results of the calls that a play made in one step. */
    results: (cue, step = 0) => sent(cue, step + 1).results,
    /** The open requests, once there are this many. */
    cards: (run, count = 1) => app.untilTree(run, ({ requests }) => requests.length === count && requests),
    /** The tree, once all of its runs have ended. */
    ended: (run) => app.untilTree(run, (view) => view.runs.every(({ endedAt }) => endedAt) && view),
    /** Starts a conversation and waits until it settles. */
    async play(cue, rest = {}) {
      const key = await app.start(cue, rest)
      return { key, ...(await app.settled(key)) }
    },
  }
}

/** One reply that makes all these calls. */
export const together = (...replies) => ({ calls: replies.flatMap((reply) => reply.calls) })
/** A step that is held until the gate opens. */
export const after = (gate, reply) => () => gate.wait.then(() => reply)

export const bash = (command, rest = {}) => call('bash', { command, ...rest })
export const read = (path) => call('read', { path })
export const write = (path, content = 'new\n') => call('write', { path, content })
export const fork = (note) => call('fork', { note })
export const child = (task, rest = {}) => call('subagent', { task, label: task, ...rest })
export const children = (tasks, rest = {}) =>
  call('subagent', { tasks: tasks.map((task) => ({ task, label: task })), ...rest })

export const ALLOW = { kind: 'allow' }
export const DENY = { kind: 'deny' }
export const byLabel = (items) => Object.fromEntries(items.map((item) => [item.label, item]))
