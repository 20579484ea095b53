import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:https'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { reportedUsage } from './reported-usage'

const NOT_FORWARDED = ['host', 'connection', 'content-length', 'transfer-encoding']

/**
 * Stands on loopback between the engine and a provider, and keeps what passes. The engine gets a made-up key, which is swapped
 * for the real one here, so the real one cannot reach a store or a log. It speaks HTTPS, because Offshoot takes a plain address
 * for a self-hosted server and words its requests differently. `refusal` may give a reason to keep a request from going out.
 */
export async function startRecorder(folder, { address, key }, refusal) {
  const [keyFile, certificate] = ['key.pem', 'certificate.pem'].map((name) => join(folder, name))
  const options = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=recorder'.split(' ')
  const names = ['-addext', 'subjectAltName=IP:127.0.0.1']
  execFileSync('openssl', [...options, ...names, '-keyout', keyFile, '-out', certificate], { stdio: 'ignore' })
  const recorder = { url: '', certificate, key: `made-up-${randomUUID()}`, exchanges: [], onRequest: (_exchange) => {} }

  async function forward(incoming, outgoing, exchange) {
    const raw = await text(incoming)
    const [path] = incoming.url.split('?')
    exchange.body = JSON.parse(raw)
    exchange.model = exchange.body.model ?? /models\/(.*):/.exec(path)[1]
    const reason = refusal(exchange)
    if (reason) throw new Error(reason)
    recorder.onRequest(exchange)

    const headers = Object.entries(incoming.headers)
      .filter(([name]) => !NOT_FORWARDED.includes(name))
      .map(([name, value]) => [name, value.replace(recorder.key, () => key)])
    const response = await fetch(address + incoming.url, { method: 'POST', headers, body: raw, redirect: 'error' })
    outgoing.writeHead(response.status, { 'content-type': response.headers.get('content-type') ?? '' })
    if (!response.ok) {
      // A refusal may quote the key.
      const said = (await response.text()).replaceAll(key, '[key]')
      exchange.error = `${response.status} ${said}`
      return outgoing.write(said)
    }
    const chunks = []
    for await (const chunk of response.body) {
      chunks.push(chunk)
      outgoing.write(chunk)
    }
    exchange.usage = reportedUsage(path, Buffer.concat(chunks).toString().trimStart())
  }

  const identity = { key: readFileSync(keyFile), cert: readFileSync(certificate) }
  const server = createServer(identity, async (incoming, outgoing) => {
    const exchange = { body: {}, model: '', usage: null, error: undefined }
    recorder.exchanges.push(exchange)
    await forward(incoming, outgoing, exchange).catch(({ message, cause }) => {
      exchange.error = `${message} ${cause?.code ?? ''}`.replaceAll(key, '[key]')
      // The engine does not try again after this status.
      if (!outgoing.headersSent) outgoing.writeHead(400).write(JSON.stringify({ error: { message: exchange.error } }))
    })
    outgoing.end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  recorder.url = `https://127.0.0.1:${server.address().port}`
  return recorder
}
