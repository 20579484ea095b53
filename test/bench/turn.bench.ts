// A turn runs from the end of one reply to the arrival of the next request, and includes a real `ls` call.
import { loadApi } from '../../src/host/model/apis'
import { toContext } from '../../src/host/model/history'
import { toLibraryModel } from '../../src/host/model/library-model'
import { call } from '../support/model-server'
import { engineIn } from './harness/engine'
import { count, gaps, median, repeat, report } from './harness/figures'
import { inScene } from './harness/scene'
import { seed } from './harness/seed'

const TURNS = 60
const WARM_UP = 20
// Each call is spelled differently, or the run would be stopped for repeating itself.
const LISTS = Array.from({ length: TURNS }, (_, turn) => call('ls', { path: `.${'/'.repeat(turn)}` }))

const turnTime = async (cue) => median(gaps(await cue.requests(TURNS)).slice(WARM_UP))

/** The same history, sent again and again by the model library with nothing of ours around it. */
async function libraryAlone(scene, prompt, history) {
  const { api, baseUrl, apiKey, models } = scene.provider
  const { streamSimple } = await loadApi(api)
  const cue = await scene.cue(LISTS[0])
  const model = { ...models[0], ref: 'local/m', provider: 'local', api, baseUrl }
  const context = toContext({ model, prompt, messages: [...history, { role: 'user', text: cue.text }] })
  const libraryModel = toLibraryModel(model, 'off', context)
  await repeat(async () => {
    const { errorMessage } = await streamSimple(libraryModel, context, { apiKey, cacheRetention: 'short' }).result()
    if (errorMessage) throw new Error(errorMessage)
  }, TURNS)
  return turnTime(cue)
}

for (const messages of [200, 2000]) {
  await inScene(async (scene) => {
    const run = await seed(scene, (add) => add({ messages }))
    const engine = await engineIn(scene)
    const history = (await engine.call('transcript', { run, limit: messages })).messages.map((row) => row.message)
    const library = await libraryAlone(scene, (await engine.call('assignment', { run })).prompt, history)
    const cue = await scene.cue(...LISTS)
    await engine.call('send', { run, text: cue.text })
    await engine.completed(run)
    report(`A turn at ${count(messages)} messages: the model library alone`, library, 'ms')
    report(`A turn at ${count(messages)} messages: added by Offshoot`, (await turnTime(cue)) - library, 'ms', 5)
  })
}
