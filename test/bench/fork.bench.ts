import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { STORE_FILE } from '../../src/engine/store/open'
import { engineIn } from './harness/engine'
import { count, now, repeat, report, timed } from './harness/figures'
import { inScene } from './harness/scene'
import { seed } from './harness/seed'

/** The store grows by whole pages, so its growth is averaged over many. */
const FORKS = 40
const BYTES_IN_USE = `SELECT (page_count - freelist_count) * page_size
  FROM pragma_page_count, pragma_freelist_count, pragma_page_size`

for (const messages of [500, 5000]) {
  await inScene(async (scene) => {
    const run = await seed(scene, (add) => add({ messages }))
    const engine = await engineIn(scene)
    const sqlite = new Sqlite(join(scene.home, STORE_FILE), { readonly: true })
    scene.onClose(() => sqlite.close())
    const size = sqlite.prepare(BYTES_IN_USE).pluck()
    const forks = (wish) => repeat(() => timed(() => engine.call('fork', { run, ...wish })), FORKS)
    const title = `Fork of ${count(messages)} messages`

    const before = size.get()
    report(`${title}: stored in`, await forks({}), 'ms', 10)
    report(`${title}: takes`, (size.get() - before) / FORKS / 1000, 'KB', 8)
    const [middle] = (await engine.call('transcript', { run, limit: messages / 2 })).messages
    report(`${title}: from the middle, stored in`, await forks({ at: middle.id }), 'ms', 10)

    const toRequest = async () => {
      const cue = await scene.cue()
      const began = now()
      await engine.completed(await engine.call('fork', { run, note: cue.text }))
      return (await cue.requests())[0].at - began
    }
    report(`${title}: to its first request`, await repeat(toRequest), 'ms')
  })
}
