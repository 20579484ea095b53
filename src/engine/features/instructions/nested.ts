import type { Feature } from '../../runtime/features'
import { append } from '../../runtime/history'
import { escapeTags, fromApp } from '../../runtime/notices'
import { findInstructions, withoutSecrets } from '../../runtime/prompt'
import type { Session } from '../../runtime/session'
import { absolutePath } from '../../runtime/tool'

const FILE_TOOLS = ['read', 'write', 'edit', 'ls', 'find', 'grep']
const INTRODUCTION = fromApp('These instructions hold for the files that you have just touched.')

/** `known` paths have been looked up in this epoch. A compaction drops what they brought, so it starts anew. */
const touches = new WeakMap<Session, { epoch: number | null; known: Set<string>; fresh: string[] }>()

/** A folder's own `AGENTS.md`, and rules for certain paths, reach a run as a message when it first touches those. */
export const nestedInstructions: Feature = {
  async afterCall({ session, name, input }, answered) {
    if (!FILE_TOOLS.includes(name) || typeof input.path !== 'string') return answered
    const { epoch } = session.run()
    let state = touches.get(session)
    if (state?.epoch !== epoch) state = { epoch, known: new Set(), fresh: [] }
    touches.set(session, state)
    const path = absolutePath(session, input.path)
    if (!state.known.has(path)) state.fresh.push(path)
    state.known.add(path)
    return answered
  },

  async beforeTurn(session) {
    const touched = touches.get(session)?.fresh.splice(0)
    if (!touched?.length) return
    const { runtime, store, config, key } = session
    const { sections } = await findInstructions(runtime, session.run(), touched)
    const untold = sections
      .map(({ text }) => `${INTRODUCTION}\n\n${escapeTags(withoutSecrets(config, [text]))}`)
      .filter((text) => store.messages.latestContext(key, session.run().epoch, text) === undefined)
    if (!untold.length) return
    await store.write((tx) => {
      for (const text of untold) append(tx, key, { role: 'user', source: 'context', text })
    })
  },
}
