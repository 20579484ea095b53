import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { generate } from '../../src/host/model/generate'
import type { Delta } from '../../src/protocol/host'
import { callsOf, type EpochMessage, type Message } from '../../src/protocol/messages'
import type { Model } from '../../src/protocol/models'
import { type Api, type Reply, startModelServer } from '../support/model-server'

const READ = {
  name: 'read',
  description: 'Reads a file',
  parameters: { type: 'object', properties: { path: { type: 'string' } } },
}

export const readCalls = (count: number) =>
  Array.from({ length: count }, (_, index) => ({ name: 'read', input: { path: `file${index}` } }))

/** A history, kept as the engine keeps one, whose requests go through the adapter to a strict server. */
export async function startRun(api: Api, serverOptions = {}) {
  const server = await startModelServer(() => 'ok', serverOptions)
  onTestFinished(() => server.close())
  const run = {
    server,
    model: {} as Model,
    epoch: {} as EpochMessage,
    prompt: { system: 'Be brief.', tools: [READ] },
    messages: [] as Message[],
    apiKey: server.key,
    idleMs: 20_000,
    deltas: [] as Delta[],

    openEpoch(settings: Partial<EpochMessage> = {}) {
      const defaults = { reason: 'change', prompt: '', agent: 'build', thinking: 'low', cacheKey: 'tree-1' }
      run.epoch = { role: 'epoch', model: run.model.ref, ...defaults, ...settings }
      run.messages.push(run.epoch)
    },
    switchTo(api: Api) {
      const { baseUrl } = server.provider(api)
      const limits = { contextWindow: 200_000, maxTokens: 32_000, reasoning: true, vision: true, price: null }
      run.model = { ref: `${api}/m`, provider: api, id: 'm', name: 'M', api, baseUrl, ...limits }
      run.openEpoch()
    },
    say(text: string, more = {}) {
      run.messages.push({ role: 'user', source: 'person', text, ...more })
    },
    /** Answers the calls of the latest turn, last call first. */
    answer(result: object = {}) {
      for (const call of callsOf(run.messages.findLast((message) => message.role === 'assistant')).toReversed()) {
        run.messages.push({
          role: 'result',
          callId: call.id,
          tool: call.name,
          text: `saw ${call.input.path}`,
          ...result,
        })
      }
    },
    /** Makes one request, which the server answers with `scripted`, and stores what came back. */
    async step(scripted: Reply = 'ok', signal = new AbortController().signal) {
      server.script = () => scripted
      const reply = await generate(run, signal, (delta) => run.deltas.push(delta))
      const { blocks, stop, usage } = JSON.parse(JSON.stringify(reply))
      run.messages.push({
        role: 'assistant',
        blocks,
        stop,
        usage,
        model: run.model.ref,
        api: run.model.api,
        costUsd: null,
      })
      return reply
    },
    get sent() {
      return server.requests.at(-1)
    },
  }
  run.switchTo(api)
  run.say('hello')
  return run
}

/** A run whose provider answers every request with these exact bytes, and keeps what it `received`. */
export async function startRawRun(api, status: number, headers: object, body: string) {
  const received = []
  const server = createServer(async (request, response) => {
    received.push({ headers: request.headers, body: await json(request) })
    response.writeHead(status, headers).end(body)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  const run = await startRun(api)
  run.model.baseUrl = `http://127.0.0.1:${server.address().port}`
  return Object.assign(run, { received })
}

export const events = (...values) =>
  values.map((value) => `${value.type ? `event: ${value.type}\n` : ''}data: ${JSON.stringify(value)}\n\n`).join('')
