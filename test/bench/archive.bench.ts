// In the large store. The engine's calls are those that the window makes; the CLI's times include its start.
import { join } from 'node:path'
import { engineIn } from './harness/engine'
import { count, REPEATS, repeat, report, timed } from './harness/figures'
import { useLargeStore } from './harness/large-store'
import { inScene, startCli } from './harness/scene'
import { seed } from './harness/seed'

const SHAPES = [
  { messages: 500, children: 10 },
  { messages: 5000, children: 100 },
]

const times = (action) => repeat((index) => timed(() => action(index)), Math.min(REPEATS, 3))

await inScene(async (scene) => {
  await useLargeStore(scene)
  const keys = await seed(scene, (add) => Promise.all(SHAPES.map(add)))
  const engine = await engineIn(scene)
  const cli = (...args) => startCli(scene, ...args).done
  for (const [index, { messages, children }] of SHAPES.entries()) {
    const [run, file] = [keys[index], join(scene.root, 'export')]
    const title = `${count(messages)} messages and ${children} children`
    for (const format of ['html', 'md', 'json'])
      report(`Export ${title} as ${format}`, await times(() => engine.call('exportRun', { run, format, file })), 'ms')
    report(`Export ${title} as json, by CLI`, await times(() => cli('export', run, '--format', 'json')), 'ms')
    const copies = []
    report(`Import ${title}`, await times(async () => copies.push(await engine.call('importRun', { file }))), 'ms')
    report(`Import ${title}, by CLI`, await times(() => cli('import', file)), 'ms')
    // A search indexes the copies, so that deleting has that to undo as well.
    await engine.call('search', { text: 'retry' })
    report(`Delete ${title}`, await times((copy) => engine.call('delete', { run: copies[copy] })), 'ms')
  }
})
