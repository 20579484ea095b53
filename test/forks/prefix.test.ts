import { expect, onTestFinished, test, vi } from 'vitest'
import { promptTokens } from '../../src/protocol/models'
import { byLabel, child, fork, stage, together } from '../requests/playbook'
import { connect } from '../support/engine'
import { APIS, call } from '../support/model-server'
import { writeFiles } from '../support/world'

const BACKGROUND = 'The parser reads a line at a time. '.repeat(2000)
const thinking = (reply, thought = 'Let me see.') => ({ thinking: thought, ...reply })

/** The messages as they went over the wire, and all else in the request. Cache marks move with the end of a history. */
function onTheWire({ raw }) {
  const { messages, input, contents, ...settings } = JSON.parse(raw, (name, value) =>
    name === 'cache_control' ? undefined : value,
  )
  return { settings, history: messages ?? input ?? contents }
}

function expectToContinue(request, source) {
  const [theirs, ours] = [onTheWire(source), onTheWire(request)]
  expect(ours.settings, request.cue).toEqual(theirs.settings)
  expect(ours.history.slice(0, theirs.history.length), request.cue).toEqual(theirs.history)
  expect(request.usage.cacheRead / promptTokens(source.usage), request.cue).toBeGreaterThan(0.9)
}

/** For each fork's note, the play and step of the request that it goes on from. */
const SOURCES = {
  rival: ['go', 1],
  briefed: ['go', 1],
  sibling: ['worker', 0],
  again: ['worker', 1],
  mine: ['go', 4],
  edited: ['go', 0],
  later: ['rival', 0],
}

test.each(APIS)("every kind of fork repeats its source's request and reads its cache on %s", async (api) => {
  const fifteen = Array(15).fill(call('ls'))
  const app = await stage(
    {
      go: [
        thinking(together(...fifteen)),
        thinking(together(...fifteen, fork('rival'), child('briefed', { fork: true }))),
        thinking(call('subagent', { task: `${BACKGROUND}\nworker`, model: 'm:low' })),
        thinking(call('subagents', { action: 'fork', ids: ['s3'], message: 'again' })),
      ],
      worker: [thinking(fork('sibling'))],
      ...Object.fromEntries(Object.keys(SOURCES).map((cue) => [cue, []])),
    },
    { api, model: { reasoning: true }, config: { subagents: { model: 'cheap', thinking: 'minimal' } } },
  )
  const { key, runs } = await app.play(`${BACKGROUND}\ngo`, { model: 'm:high' })
  expect(runs.map((run) => run.status)).toEqual(Array(6).fill('completed'))
  writeFiles(app.world.project, { 'AGENTS.md': 'Use tabs.' })
  await app.settled(await app.call('fork', { run: key, note: 'mine' }))
  const { messages } = await app.call('transcript', { run: key })
  const at = messages.find(({ message }) => message.role === 'assistant').id
  await app.settled(await app.call('fork', { run: key, at, note: 'edited' }))
  await app.call('send', { run: byLabel(runs).rival.key, text: 'later' })
  await app.settled(key)

  for (const [cue, source] of Object.entries(SOURCES)) expectToContinue(app.sent(cue), app.sent(...source))
})

test.each(APIS)('signed thinking stays valid in forks through restarts, switches and compaction on %s', async (api) => {
  const first = await stage(
    {
      go: [thinking(call('ls'), ''), { redactedThinking: true, ...call('ls') }, thinking({ text: 'Seen.' })],
      next: [thinking(call('ls')), thinking({ text: 'Seen again.' })],
    },
    { api, model: { reasoning: true } },
  )
  const { world, server } = first
  const other = server.provider(APIS[(APIS.indexOf(api) + 1) % APIS.length], { reasoning: true })
  await first.call('setSetting', { path: ['providers', 'other'], value: other })
  let { key: run } = await first.play('go')
  await first.engine.close()

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3 * 86_400_000, shouldAdvanceTime: true })
  onTestFinished(() => vi.useRealTimers())
  const app = await connect(world)
  const changes = [
    () => writeFiles(world.project, { 'AGENTS.md': 'Use tabs.' }),
    ...[{ agent: 'plan' }, { agent: 'build' }, { model: 'other/m' }, { model: 'local/m' }].map(
      (setup) => () => app.call('configure', { run, ...setup }),
    ),
    () => app.call('compact', { run }).then(() => app.settled(run)),
  ]
  const lastRequests = []
  for (const change of changes) {
    await change()
    run = await app.call('fork', { run })
    await app.call('send', { run, text: 'next' })
    expect((await app.settled(run)).runs[0]).toMatchObject({ status: 'completed', activity: 'Seen again.' })
    lastRequests.push(server.requests.at(-1))
  }

  expect(server.violations).toEqual([])
  expectToContinue(lastRequests[0], first.sent('go', 2))
  expect(lastRequests.map((request) => request.api)).toEqual([api, api, api, other.api, api, api])
  expect((await app.history(run)).filter(({ reason }) => reason === 'recovery')).toEqual([])
})

test('a fork whose inherited signature is rejected recovers once, and records it', async () => {
  const rejection = { status: 400, message: 'messages.1.content.0: Invalid `signature` in `thinking` block' }
  const app = await stage(
    { go: [thinking({ text: 'Seen.' })], mine: [({ raw }) => (raw.includes('"signature"') ? rejection : 'Fine.')] },
    { model: { reasoning: true } },
  )
  const { key } = await app.play('go')
  const forked = await app.call('fork', { run: key, note: 'mine' })
  expect((await app.settled(forked)).runs[0].status).toBe('completed')
  expect(app.server.requests).toHaveLength(3)
  expect((await app.history(forked)).filter(({ reason }) => reason === 'recovery')).toHaveLength(1)
})
