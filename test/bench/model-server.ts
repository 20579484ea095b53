// The benchmarks' model, in a process of its own. It checks nothing about a request, so that it takes next to no time.
// A request is answered from the newest `[cue N]` in its user text: with that cue's first reply, then its second, and so on.
import { createServer } from 'node:http'
import { text as readText } from 'node:stream/consumers'
import { anthropic } from '../support/model-server/anthropic'
import { now } from './harness/figures'

const dialect = anthropic({})
const cues = []
const toolErrors = []
const waiters = new Set()
let serial = 0

const blocksOf = ({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content)

function placeOf(messages) {
  let turn = 0
  for (const message of messages.toReversed()) {
    if (message.role === 'assistant') turn++
    else {
      const texts = blocksOf(message).map(({ text }) => text ?? '')
      const id = texts.join().match(/.*\[cue (\d+)\]/s)?.[1]
      if (id) return { cue: cues[id], turn }
    }
  }
  throw new Error('A request has no cue')
}

function stream(response, encoder, perSecond) {
  const began = now()
  let sent = 0
  // By the clock, so that a late timer does not lower the rate.
  const timer = setInterval(() => {
    for (; sent < ((now() - began) * perSecond) / 1000; sent++)
      response.write(encoder.text(sent % 40 === 39 ? 'end.\n\n' : `word${sent} `))
  }, 1000 / perSecond)
  response.once('close', () => clearInterval(timer))
}

function answer(raw, response) {
  const at = now()
  const body = JSON.parse(raw)
  const { cue, turn } = placeOf(body.messages)
  const results = blocksOf(body.messages.at(-1)).filter(({ type }) => type === 'tool_result')
  toolErrors.push(...results.filter((result) => result.is_error).map(({ content }) => JSON.stringify(content)))
  const result = JSON.stringify(results[0]?.content ?? '').slice(0, 2000)
  const request = { at, bytes: Buffer.byteLength(raw), result }
  cue.requests.push(request)
  response.once('close', () => {
    request.endedAt ??= now()
    for (const waiter of waiters) waiter()
  })

  const { calls = [], text = calls.length > 0 ? '' : 'Done.', perSecond, hang } = cue.replies[turn] ?? {}
  const usage = { input: Math.ceil(request.bytes / 4), output: 20, cacheRead: 0, cacheWrite: 0 }
  const encoder = dialect.encoder({ body, model: body.model }, ++serial)
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write(encoder.start(usage))
  if (perSecond) stream(response, encoder, perSecond)
  else if (!hang) {
    const said = text && encoder.text(text)
    const called = calls.map(({ name, input }, index) =>
      encoder.call({ id: `call_${serial}_${index}`, name, json: JSON.stringify(input) }, false),
    )
    response.end(said + called.join('') + encoder.end(calls.length > 0 ? 'calls' : 'done', usage))
    request.endedAt = now()
  }
  for (const waiter of waiters) waiter()
}

const controls = {
  cue: ({ replies, id = cues.length }) => {
    cues[id] = { replies, requests: [] }
    return id
  },
  requests: ({ id, count, ended }) =>
    new Promise((resolve) => {
      const { requests } = cues[id]
      const look = () => {
        if (requests.length < count || (ended && requests.some(({ endedAt }) => !endedAt))) return
        waiters.delete(look)
        resolve(requests)
      }
      waiters.add(look)
      look()
    }),
  toolErrors: () => toolErrors,
}

const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
  const raw = await readText(request).catch(() => null)
  if (raw === null) return
  const control = controls[request.url.slice(1)]
  if (control) response.end(JSON.stringify(await control(JSON.parse(raw))))
  else answer(raw, response)
})
server.listen({ port: 0, host: '127.0.0.1', backlog: 2048 }, () => process.send(server.address().port))
process.on('disconnect', () => process.exit())
