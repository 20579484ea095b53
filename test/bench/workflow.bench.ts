// A step's time is all that passes between replies, its own request included, so scheduling takes less than this.
import { engineIn } from './harness/engine'
import { gaps, percentile, repeat, report, timed } from './harness/figures'
import { inScene } from './harness/scene'
import { windowIn } from './harness/window'

const PANNED_FRAMES = 120
/** At most one frame dropped. */
const SMOOTH_MS = 34

/** Layers of `width` steps, each of which needs two of the layer before. */
function graph(size, width, { text }) {
  const steps = Array.from({ length: size }, (_, index) => {
    const layerBefore = index - (index % width) - width
    const needs = layerBefore < 0 ? [] : [index, index + 1].map((place) => `step-${layerBefore + (place % width)}`)
    return { id: `step-${index}`, task: text, needs: [...new Set(needs)] }
  })
  return { name: 'Layers', steps }
}

await inScene(async (scene) => {
  const engine = await engineIn(scene)
  const play = async (workflow) =>
    engine.completed((await engine.call('startWorkflow', { project: scene.project, workflow })).conversation)
  await play(graph(20, 1, await scene.cue()))
  for (const size of [20, 200]) {
    const cue = await scene.cue()
    await play(graph(size, 1, cue))
    report(`Workflow of ${size} steps in a chain: time a step`, gaps(await cue.requests(size)), 'ms', 10)
    const perStep = async () => (await timed(() => play(graph(size, 10, cue)))) / size
    report(`Workflow of ${size} steps, 10 wide: time a step`, await repeat(perStep), 'ms', 10)
  }
  await engine.close()

  const { page, timeToShow } = await windowIn(scene)
  const newest = page.getByRole('navigation', { name: 'Conversations' }).getByRole('link').first()
  const GRAPH = '[aria-label="Graph of steps"]'
  report(
    'Workflow of 200 steps: first open of its graph',
    await timeToShow(() => newest.click(), GRAPH, 'step-0'),
    'ms',
  )
  const frames = await page.locator(GRAPH).evaluate(async (scroller, frames) => {
    const times = []
    const room = scroller.scrollWidth - scroller.clientWidth
    if (room <= 0) throw new Error('The graph has no room to pan')
    for (let frame = 0; frame <= frames; frame++) {
      scroller.scrollLeft = (room * frame) / frames
      times.push(await new Promise(requestAnimationFrame))
    }
    return times.slice(1).map((time, index) => time - times[index])
  }, PANNED_FRAMES)
  report('Workflow of 200 steps: a frame while panning, 95th percentile', percentile(frames, 0.95), 'ms', SMOOTH_MS)
})
