import { join } from 'node:path'
import { STORE_FILE } from '../../../src/engine/store/open'
import { Signals } from '../../../src/engine/store/signals'
import { openStore } from '../../../src/engine/store/store'
import { newTreeId } from '../../../src/engine/store/trees'
import { runKey } from '../../../src/protocol/ids'
import { engineIn } from './engine'
import { historyWriter } from './history'
import { fanOut } from './scene'

const CHILD_MESSAGES = 10

/** A conversation and its child, stored as the engine writes them today, for seeded ones to be cast from. */
async function playPatterns(scene) {
  const engine = await engineIn(scene)
  const runs = await engine.play(await scene.cue(fanOut(1, await scene.cue())))
  await engine.close()
  return runs
}

/**
 * Fills the scene's store through its own classes, far faster than runs could. `fill` is given the function that adds one
 * conversation and resolves to its key. `messages` counts its own; each child has a dozen more.
 */
export async function seed(scene, fill) {
  const played = await playPatterns(scene)
  const signals = new Signals()
  const store = await openStore(join(scene.home, STORE_FILE), signals, console.error)
  const [rootPattern, childPattern] = played.map(({ key }) => store.runs.get(key))
  const writer = historyWriter()
  const [reportPattern] = store.reports.of(childPattern.key)
  const openings = new Map([rootPattern, childPattern].map((run) => [run, store.messages.firstOf(run.key, 2)]))

  function addRun(pattern, fields, history) {
    const run = { ...pattern, ...fields, head: null, epoch: null }
    for (const message of [...openings.get(pattern).map((stored) => stored.message), ...history]) {
      run.head = store.messages.insert(run, message, run.endedAt)
      run.epoch ??= run.head
    }
    store.usage.add(store.runs.insert(run), run.profile.model, run.spend)
    return run
  }

  function addConversation({ messages, children = 0, label, ending, project = scene.project, at = Date.now() }) {
    const tree = newTreeId()
    const [callId, messageId] = [`delegate_${tree}`, store.personMessages.create()]
    const place = { tree, conversation: tree, project, root: project, cwd: project, messageId }
    const shared = { ...place, createdAt: at, startedAt: at, endedAt: at }
    store.trees.create(tree, null)
    const ids = Array.from({ length: children }, () => store.trees.nextRunId(tree))
    const tasks = ids.map((_, index) => ({ label: `part-${index}`, task: writer.words(20) }))
    const history = writer.messages(messages, { ending })
    if (children > 0) {
      // The last read becomes the call that started the children.
      const [asking, result] = history.slice(-3)
      asking.blocks[1] = { type: 'call', id: callId, name: 'subagent', input: { tasks } }
      Object.assign(result, { callId, tool: 'subagent', details: { runs: ids.map((id) => runKey(tree, id)) } })
    }
    addRun(rootPattern, { ...shared, key: tree, label: label ?? writer.words(5) }, history)
    ids.forEach((id, index) => {
      const own = writer.messages(CHILD_MESSAGES, { source: 'assignment', ending: `That is all of part ${index}.` })
      const fields = { ...shared, ...tasks[index], id, key: runKey(tree, id), parent: tree, callId }
      const child = addRun(childPattern, fields, own)
      store.reports.add(child, { ...reportPattern, run: child.key, answer: own.at(-1).blocks[0].text })
      store.reports.take(tree, child.key)
    })
    return tree
  }

  const filled = await fill((shape) => store.write(() => addConversation(shape)))
  await store.search.catchUp()
  signals.close()
  store.close()
  return filled
}
