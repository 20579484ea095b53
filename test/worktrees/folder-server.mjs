// An MCP server whose one tool answers with its process, working directory, argument and root.
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))
let answer
const root = new Promise((resolve) => (answer = resolve))
const methods = {
  initialize: () => ({
    capabilities: { tools: {} },
    protocolVersion: '2025-11-25',
    serverInfo: { name: 'f', version: '1' },
  }),
  'tools/list': () => ({ tools: [{ name: 'where', inputSchema: { type: 'object' } }] }),
  async 'tools/call'() {
    const text = JSON.stringify({ pid: process.pid, cwd: process.cwd(), argument: process.argv[2], root: await root })
    return { content: [{ type: 'text', text }] }
  },
}
createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, result } = JSON.parse(line)
  if (method === 'notifications/initialized') send({ id: 'roots', method: 'roots/list' })
  else if (id === 'roots') answer(fileURLToPath(result.roots[0].uri))
  else if (methods[method]) send({ id, result: await methods[method]() })
})
