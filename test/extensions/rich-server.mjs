// Usage: rich-server.mjs (old | new) TOOLS. A stdio server that speaks either 2025-11-25 or 2026-07-28, and nothing else.
import { createInterface } from 'node:readline'

const [era, count] = process.argv.slice(2)
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))
const text = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] })
const properties = { ids: { type: 'array', items: { type: 'integer' } }, note: { type: 'string' } }
const tools = ['book', 'refund_invoice', ...Array.from({ length: count - 2 }, (_, index) => `tool_${index}`)].map(
  (name) => ({ name, description: `Does ${name}. `.repeat(20), inputSchema: { type: 'object', properties } }),
)
const about = { capabilities: { tools: {}, resources: {}, prompts: {} }, instructions: 'Book before noon.' }
const fields = { seats: { type: 'integer', minimum: 1 }, row: { type: 'string', enum: ['front', 'back'] } }
const question = {
  method: 'elicitation/create',
  params: { message: 'Which seats?', requestedSchema: { type: 'object', properties: fields, required: ['seats'] } },
}
let answered
const methods = {
  ...(era === 'old'
    ? { initialize: () => ({ ...about, protocolVersion: '2025-11-25', serverInfo: { name: 'rich', version: '1' } }) }
    : { 'server/discover': () => ({ ...about, supportedVersions: ['2026-07-28'] }) }),
  'tools/list': () => ({ tools, nextCursor: 'stuck' }),
  'resources/list': () => ({ resources: [{ uri: 'note://plan', name: 'Plan' }] }),
  'resources/read': ({ uri }) => ({ contents: [{ uri, text: 'Row F is best.' }] }),
  'prompts/list': () => ({
    prompts: [{ name: 'plan', arguments: [{ name: 'day', required: true }, { name: 'why' }] }],
  }),
  'prompts/get': (params) => ({ messages: [{ role: 'user', content: text(params.arguments).content[0] }] }),
  async 'tools/call'({ name, arguments: input, inputResponses }) {
    if (name !== 'book') return text({ name, input, given: process.env.GIVEN })
    if (inputResponses) return text(inputResponses.seats)
    if (era === 'new') return { resultType: 'input_required', inputRequests: { seats: question } }
    send({ id: 'question', ...question })
    return text(await new Promise((resolve) => (answered = resolve)))
  },
}
createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, result } = JSON.parse(line)
  if (id === 'question') return answered(result)
  if (id === undefined) return
  if (!methods[method]) return send({ id, error: { code: -32601, message: 'Method not found' } })
  const usual = era === 'new' && { resultType: 'complete', ttlMs: 0, cacheScope: 'private' }
  send({ id, result: { ...usual, ...(await methods[method](params)) } })
})
