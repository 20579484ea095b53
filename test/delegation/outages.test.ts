import { PhotonImage } from '@silvia-odwyer/photon-node'
import { expect, onTestFinished, test, vi } from 'vitest'
import { call } from '../support/model-server'
import { writeFiles } from '../support/world'
import { asksForSummary, count, stage, tasks } from './stage'

/** Moves the engine's clock, and leaves its timers alone. */
function skipAhead(ms) {
  onTestFinished(() => vi.useRealTimers())
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true, now: Date.now() + ms })
}
const paused = (app, pause, many) =>
  app.untilTree(app.root, (tree) => tree.runs.filter((run) => run.pause === pause).length === many && tree)

test('an empty account pauses the tree until Resume, a stated limit until its end, and no child fails', async () => {
  let refusal = { status: 402 }
  const app = await stage({ parts: { work: () => refusal ?? 'done' } })
  const result = app.lead.use('subagent', { tasks: tasks('work', 'work') })
  expect((await paused(app, 'usage-limit', 2)).settled).toBe(true)

  refusal = { status: 429, headers: { 'retry-after': '3600' } }
  await app.call('resume', { run: app.root })
  const timed = await paused(app, 'usage-limit', 2)
  expect(timed.settled).toBe(false)
  expect(timed.runs[1].retryAt).toBeGreaterThan(Date.now() + 3_500_000)

  refusal = undefined
  skipAhead(3_600_000)
  expect(count((await result).text, ' completed ')).toBe(2)
})

test('overload is waited for with a countdown, and the fallback model takes over once it lasts', async () => {
  const go = ({ model }) => (model === 'm' ? { status: 529 } : 'done')
  const app = await stage({ parts: { go }, config: { fallbackModel: 'local/cheap' } })
  const { runs } = await paused(app, 'rate-limit', 1)
  expect(runs[0]).toMatchObject({ retrying: expect.stringContaining('529'), retryAt: expect.any(Number) })
  skipAhead(50_000)
  expect((await app.reaches('s0', 'completed')).profile.model).toBe('local/cheap')
  expect(app.server.requests.at(-1).last).toContain('the fallback model local/cheap takes over')

  app.server.script = () => 'back'
  await app.send('s0', 'And now?')
  expect((await app.server.until(({ last }) => last.includes('And now?'))).model).toBe('m')
})

test('images are checked and scaled, and one that is refused is set aside for good', async () => {
  const picture = (width) => new PhotonImage(new Uint8Array(width * 9 * 4).fill(200), width, 9)
  const png = Buffer.from(picture(50).get_bytes())
  const files = { wide: Buffer.from(picture(9000).get_bytes_jpeg(80)), half: png.subarray(0, 60), png }
  const app = await stage({ prepare: (world) => writeFiles(world.project, files) })
  expect((await app.lead.use('read', { path: 'half' })).text).toContain('damaged')
  await app.lead.use('read', { path: 'wide' })
  const [{ data }] = (await app.history(app.root)).at(-1).images
  expect(PhotonImage.new_from_byteslice(Buffer.from(data, 'base64')).get_width()).toBe(2000)

  await app.lead.use('read', { path: 'png' })
  await app.lead.reply({ status: 400, message: 'Could not process image' })
  await app.lead.use('ls')
  const { raw } = await app.lead.asked()
  expect([raw.includes(data), raw.includes(png.toString('base64'))]).toEqual([true, false])
  await expect(app.send('s0', 'See', { images: [{ mediaType: 'image/png', data: 'AAAA' }] })).rejects.toThrow('damaged')
})

test('a cut summary is not used, and the request stays word for word', async () => {
  const summaries = [{ text: 'CUT', stop: 'length' }, 'WHOLE']
  const full = { ...call('ls'), usage: { input: 180_000 } }
  const app = await stage({ parts: { go: 'ready' } })
  await app.reaches('s0', 'completed')
  app.server.script = (request) => {
    if (asksForSummary(request)) return summaries.shift()
    return summaries.length ? full : 'done'
  }
  await app.send('s0', 'Tidy up, and never touch ledger.csv')
  const { text } = await app.server.until(({ first }) => first.includes('WHOLE'))
  expect(text).toContain('Tidy up, and never touch ledger.csv')
  expect(text).not.toContain('CUT')
})

test('a waiting parent renews its cache at its own cost, and Usage shows what caching saved and lost', async () => {
  const app = await stage()
  await app.lead.asked()
  skipAhead(280_000)
  await app.lead.reply(call('subagent', { task: 'slow' }))
  const renewal = await app.server.until(({ body }) => body.max_tokens === 0)
  expect(renewal.body).toEqual({ ...app.server.requests[0].body, max_tokens: 0, stream: false })
  await app.untilTree(app.root, ({ runs }) => runs[0].spend.cacheRead === renewal.usage?.cacheRead)

  await app.call('setSetting', { path: ['renewCache'], value: false })
  await app.actor('slow').asked()
  skipAhead(400_000)
  await app.actor('slow').reply('done')
  await app.lead.reply({ text: 'done', usage: { cacheWrite: 20_000 } })
  await app.reaches('s0', 'completed')
  const usage = await app.call('usage', {})
  expect(usage.cacheExpiredUsd).toBeCloseTo((renewal.usage.cacheRead * (3.75 - 0.3)) / 1e6)
  expect(usage.cacheSavedUsd).toBeCloseTo(-(usage.cacheWrite * 0.75 + usage.cacheRead * 0.3) / 1e6, 6)
})

test('on OpenAI siblings share a cache key, and newer models get a breakpoint after the shared prompt', async () => {
  const providers = (server) => ({ open: { ...server.provider('openai-responses'), models: [{ id: 'gpt-6' }] } })
  const app = await stage({ providers, parts: { work: 'done' } })
  await app.lead.use('subagent', { tasks: tasks('work', 'work'), model: 'open/gpt-6' })
  const [one, other] = app.requestsOf('work').map(({ body }) => body)
  expect(one.prompt_cache_key).toBe(other.prompt_cache_key)
  expect(one.input[0].content[0].prompt_cache_breakpoint).toEqual({ mode: 'explicit' })
})
