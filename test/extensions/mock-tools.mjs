// What the test servers answer, over either transport.
import { appendFileSync } from 'node:fs'

export const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
export const LONG_NAME = 'a_very_long_name_'.repeat(6).slice(0, 90)

const object = { type: 'object', properties: {} }
const tool = (name, rest = {}) => ({ name, description: `Does ${name}`, inputSchema: object, ...rest })
const readOnly = { annotations: { readOnlyHint: true } }
const text = (value) => ({ content: [{ type: 'text', text: value }] })

const TOOLS = {
  plain: () => [
    ...['change', 'crash', 'hang', 'grow', 'fail'].map((name) => tool(name)),
    ...['look', 'crash_once', 'environment', 'rich'].map((name) => tool(name, readOnly)),
  ],
  awkward: () => [
    ...[LONG_NAME, `${LONG_NAME}2`, 'files.read', 'files_read', 'files_read', 'b__c', 'c'].map((name) => tool(name)),
    tool('bare', { inputSchema: {} }),
    tool('either', { inputSchema: { ...object, properties: { a: { type: 'array' } }, anyOf: [{ required: ['a'] }] } }),
    tool('bad_type', { inputSchema: { ...object, properties: { a: { type: 'strnig' } } } }),
    tool('bad_root', { inputSchema: { type: 'string' } }),
    tool('bad_ref', { inputSchema: { ...object, properties: { a: { $ref: '#/$defs/gone' } } } }),
    tool('bad_schema', { inputSchema: 'none' }),
    null,
  ],
}

/** `log` is a file that gets a line of JSON for each message. `crash` drops the connection. */
export function mockTools({ kind = 'plain', log, notify, crash, firstLife = true }) {
  const tools = TOOLS[kind]()
  const calls = {
    crash,
    crash_once: () => (firstLife ? crash() : text('survived')),
    hang: () => undefined,
    fail: () => ({ ...text('it went wrong'), isError: true }),
    environment: () => text(JSON.stringify({ env: process.env, cwd: process.cwd(), args: process.argv.slice(2) })),
    grow() {
      tools.push(tool('grown'))
      notify({ jsonrpc: '2.0', method: 'notifications/tools/list_changed' })
      return text('grew')
    },
    rich: () => ({
      content: [
        { type: 'image', mimeType: 'image/jpeg', data: PIXEL },
        { type: 'image', mimeType: 'image/svg+xml', data: btoa('<svg/>') },
        { type: 'resource', resource: { uri: 'note://1', text: 'a note' } },
      ],
      structuredContent: { count: 3 },
    }),
  }
  const methods = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: 'mock', version: '1' },
    }),
    'tools/list': (params) =>
      params?.cursor ? { tools: tools.slice(3) } : { tools: tools.slice(0, 3), nextCursor: 'more' },
    'tools/call': ({ name, arguments: input }) =>
      (calls[name] ?? (() => text(`${name} got ${JSON.stringify(input)}`)))(),
  }
  return ({ id, method, params }) => {
    appendFileSync(log, `${JSON.stringify({ pid: process.pid, method, tool: params?.name })}\n`)
    const result = id === undefined ? undefined : methods[method]?.(params)
    return result && { jsonrpc: '2.0', id, result }
  }
}
