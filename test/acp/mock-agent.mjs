// An ACP agent that acts out the JSON list of steps on the last line of its prompt that holds one, and logs what it is sent.
import { spawn } from 'node:child_process'
import { appendFileSync } from 'node:fs'
import { Readable, Writable } from 'node:stream'
import { agent, ndJsonStream, RequestError } from '@agentclientprotocol/sdk'

const has = (flag) => process.argv.includes(flag)
const log = (event, rest) => appendFileSync(process.env.MOCK_LOG, `${JSON.stringify({ event, ...rest })}\n`)
const forever = () => new Promise(() => setInterval(() => {}, 1000))
const chunk = (sessionUpdate, text) => ({ sessionUpdate, content: { type: 'text', text } })
const OPTIONS = ['allow_always', 'allow_once', 'reject_always', 'reject_once'].map((kind) => ({
  kind,
  name: kind,
  optionId: kind,
}))

log('start', { pid: process.pid, env: process.env })
if (has('--mute')) {
  console.error('Usage: mock --acp')
  await forever()
}

let cancelled = Promise.withResolvers()
let calls = 0

async function prompt({ client, params: { sessionId, prompt } }) {
  const { text } = prompt[0]
  log('prompt', { sessionId, text })
  cancelled = Promise.withResolvers()
  const send = (update) => client.notify('session/update', { sessionId, update })
  const steps = {
    say: (text) => send(chunk('agent_message_chunk', text)),
    think: (text) => send(chunk('agent_thought_chunk', text)),
    async call({ asks, withdraws, hangs, output = 'done', ...call }) {
      const toolCallId = `call-${++calls}`
      await send({ sessionUpdate: 'tool_call', toolCallId, title: 'A call', ...call })
      if (hangs) return
      let status = 'completed'
      if (asks) {
        const withdraw = new AbortController()
        if (withdraws) process.once('SIGUSR2', () => withdraw.abort())
        const request = { sessionId, toolCall: { toolCallId }, options: OPTIONS }
        const { outcome } = await client.request('session/request_permission', request, {
          cancellationSignal: withdraw.signal,
        })
        log('outcome', { outcome: outcome.optionId ?? outcome.outcome })
        if (outcome.optionId !== 'allow_once') status = 'failed'
      }
      const content = [{ type: 'content', content: { type: 'text', text: output } }]
      await send({ sessionUpdate: 'tool_call_update', toolCallId, status, content })
    },
    spawn: () => log('spawn', { pid: spawn('sleep', ['600'], { stdio: 'ignore' }).pid }),
    die: (words) => new Promise(() => process.stderr.write(words, () => process.exit(3))),
    wait: (what) => (what === 'cancel' ? cancelled.promise : forever()),
  }
  let stopReason = 'end_turn'
  for (const step of JSON.parse(text.match(/^\[\{.*\]$/gm)?.at(-1) ?? '[{"say": "Nothing to act out."}]')) {
    const [[name, value]] = Object.entries(step)
    if (name === 'stop') stopReason = value
    else await steps[name](value)
  }
  return { stopReason }
}

agent({ name: 'mock' })
  .onRequest('initialize', () => ({
    protocolVersion: 1,
    agentInfo: { name: 'mock', version: '1.2.3' },
    agentCapabilities: { loadSession: has('--loads') },
  }))
  .onRequest('session/new', () => {
    if (has('--locked')) throw RequestError.authRequired()
    return { sessionId: `session-${process.pid}` }
  })
  .onRequest('session/load', async ({ client, params: { sessionId } }) => {
    await client.notify('session/update', { sessionId, update: chunk('agent_message_chunk', 'A replay.') })
  })
  .onRequest('session/prompt', prompt)
  .onNotification('session/cancel', () => {
    log('cancel')
    cancelled.resolve()
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)))
