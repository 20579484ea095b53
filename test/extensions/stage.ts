import { existsSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'
import { connect } from '../support/engine'
import { createWorld, writeFiles } from '../support/world'
import { mockTools } from './mock-tools.mjs'

export const SERVER = fileURLToPath(new URL('./stdio-server.mjs', import.meta.url))
export const NODE_ENV = { ELECTRON_RUN_AS_NODE: '1' }

export const skillFile = (name, description = `About ${name}`, body = `BODY of ${name}`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`

/** A message for the model of `stage`, which makes these calls one after another. Each is `[name, input]`. */
export const steps = (...calls) => `STEPS ${JSON.stringify(calls)}`

function follow({ messages }) {
  const at = messages.findLastIndex(({ role, text }) => role === 'user' && text.includes('STEPS '))
  const calls = JSON.parse(/STEPS (.*)/.exec(messages[at]?.text)?.[1] ?? '[]')
  const [name, input = {}] = calls[messages.slice(at).filter(({ role }) => role === 'assistant').length] ?? []
  return { thinking: 'Next.', ...(name ? { calls: [{ name, input }] } : { text: 'done' }) }
}

/** A world whose model follows `steps`. `config` may be a function of the world. */
export async function stageWorld({ config = {}, user = {}, env = {}, ...options } = {}) {
  const world = await createWorld({ script: follow, ...options })
  onTestFinished(() => world.close())
  const log = join(world.root, 'mcp.log')
  Object.assign(world.env, env)
  Object.assign(world, {
    log,
    stdio: (kind = 'plain', env = {}) => ({
      command: process.execPath,
      args: [SERVER, log, kind],
      env: { ...NODE_ENV, ...env },
    }),
    /** What the servers were sent, of one method or tool. */
    heard: (what) =>
      (existsSync(log) ? readFileSync(log, 'utf8') : '')
        .split('\n')
        .flatMap((line) => (line ? JSON.parse(line) : []))
        .filter(({ method, tool }) => method === what || tool === what),
  })
  writeFiles(world.userHome, user)
  world.writeConfig({ mode: 'full', ...(typeof config === 'function' ? await config(world) : config) })
  return world
}

export async function onStage(world, options?) {
  const app = await connect(world, options)
  const results = async (run) => (await app.history(run)).filter(({ role }) => role === 'result')
  return {
    ...app,
    world,
    results,
    /** The results of a new conversation that makes these calls. */
    async play(calls, rest?) {
      const run = await app.start(steps(...calls), rest)
      await app.settled(run)
      return results(run)
    },
    /** The tools of the latest model request that are not built in. */
    extraTools: () => world.server.requests.at(-1).tools.filter((name) => /^(skill$|mcp__)/.test(name)),
    servers: async () => (await app.call('mcpServers', { project: world.project })).servers,
    trust: (trusted = true) => app.call('setTrust', { project: world.project, trusted }),
  }
}

export const stage = async (options?) => onStage(await stageWorld(options))

/** A streamable HTTP server on loopback, which answers calls as event streams. */
export async function httpServer(log) {
  const state = { session: 1, headers: [], url: '' }
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end()
    state.headers.push(request.headers)
    const message = await json(request)
    if (request.url.includes('locked')) return response.writeHead(401).end(`Bad token ${request.headers.authorization}`)
    const session = String(state.session)
    if (message.method !== 'initialize' && request.headers['mcp-session-id'] !== session)
      return response.writeHead(404).end()
    const crash = () => void response.write(': bye\n\n', () => response.destroy())
    const answer = mockTools({ log, crash })(message)
    if (message.id === undefined) return response.writeHead(202).end()
    if (!response.headersSent)
      response.writeHead(200, { 'content-type': 'text/event-stream', 'mcp-session-id': session })
    if (answer) response.end(`data: ${JSON.stringify(answer)}\n\n`)
  }).prependListener('request', (_, response) => response.setHeader('content-type', 'text/event-stream'))
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  onTestFinished(() => {
    server.close().closeAllConnections()
  })
  state.url = `http://127.0.0.1:${server.address().port}`
  return state
}
