import type { ServerResponse } from 'node:http'
import { setImmediate } from 'node:timers/promises'
import { type Lookup, tokensIn } from './prompt-cache'
import type { Answer, Dialect, Request } from './types'

const FILLER_INTERVAL_MS = 10

interface Exchange {
  dialect: Dialect
  request: Request
  response: ServerResponse
  cache: Lookup
  serial: number
}

/** Streams one answer, with its fault if it has one. */
export async function play(answer: Answer, { dialect, request, response, cache, serial }: Exchange) {
  const { text = [], calls = [], fault } = answer
  if (fault === 'hang' || response.destroyed) return
  const encoder = dialect.encoder(request, serial)
  let outputBytes = 0
  const counted = (output: string) => {
    outputBytes += Buffer.byteLength(output)
    return output
  }
  const report = (at: 'start' | 'end') => {
    if (answer.usage === null || response.destroyed) return null
    const simulated = { ...cache.usage, output: tokensIn(outputBytes) }
    const usage = answer.usage ? { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, ...answer.usage } : simulated
    request.usage = dialect.reported(usage, at, request.body)
    return request.usage
  }

  let pending = encoder.start(report('start'))
  const flush = async () => {
    const bytes = Buffer.from(pending)
    pending = ''
    const size = answer.split ?? bytes.length
    for (let at = 0; at < bytes.length && !response.destroyed; at += size) {
      response.write(bytes.subarray(at, at + size))
      await setImmediate()
    }
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders()
  cache.commit()

  if (answer.thinking !== undefined) pending += encoder.thinking(counted(answer.thinking), false)
  if (answer.redactedThinking) pending += encoder.thinking('', true)
  if (typeof text === 'string' || Array.isArray(text)) {
    for (const delta of [text].flat()) pending += encoder.text(counted(delta))
  } else {
    await flush()
    for await (const delta of text) {
      if (response.destroyed) return
      pending += encoder.text(counted(delta))
      await flush()
    }
  }
  if (!fault || fault === 'cut' || fault === 'cut-arguments') {
    calls.forEach(({ name, input = {}, rawInput = JSON.stringify(input), id }, index) => {
      const call = { id: id === null ? undefined : (id ?? `call_${serial}_${index}`), name, json: counted(rawInput) }
      pending += encoder.call(call, fault === 'cut-arguments' && index === calls.length - 1)
    })
  }
  if (!fault) pending += encoder.end(answer.stop ?? (calls.length > 0 ? 'calls' : 'done'), report('end'))
  if (fault === 'error-event') pending += encoder.error()

  if (fault === 'pings' || fault === 'blank-deltas') {
    await flush()
    const filler = () => (fault === 'pings' ? encoder.ping() : encoder.text('') + encoder.text('\n'))
    const timer = setInterval(() => response.write(filler()), FILLER_INTERVAL_MS)
    await request.closed
    clearInterval(timer)
    return
  }
  if (answer.split || fault) await flush()
  if (fault === 'reset') response.socket?.resetAndDestroy()
  else if (fault !== 'silence') response.end(pending)
}
