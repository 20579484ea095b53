import { Readable, Writable } from 'node:stream'
import {
  type AgentConnection,
  type AgentContext,
  agent,
  type McpServer,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from '@agentclientprotocol/sdk'
import { version } from '../../../package.json'
import type { Engine } from '../../engine/app/engine'
import { messageOf } from '../../protocol/errors'
import { note } from '../output'
import { enterProject, projectAt } from '../session'
import { EditorSession } from './editor-session'
import { SessionIds } from './session-ids'

/** The SDK would hide the message of any other error in its data, which editors do not show. */
function explained<T>(work: Promise<T>): Promise<T> {
  return work.catch((error) => {
    throw error instanceof RequestError ? error : new RequestError(RequestError.internalError().code, messageOf(error))
  })
}

/** An editor's MCP server as an `.mcp.json` would list it. */
function entryOf(server: McpServer) {
  const byName = (pairs: { name: string; value: string }[]) =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]))
  if ('command' in server) return { command: server.command, args: server.args, env: byName(server.env) }
  return 'url' in server ? { type: server.type, url: server.url, headers: byName(server.headers) } : {}
}

/** Serves the Agent Client Protocol on stdio, until the editor hangs up or a signal comes. Work that is left can be resumed. */
export async function serveAcp(engine: Engine): Promise<void> {
  const ids = new SessionIds(engine.home)
  const sessions = new Map<string, EditorSession>()

  function sessionOf(id: string): EditorSession {
    const session = sessions.get(id)
    if (!session) throw RequestError.sessionNotFound(id)
    return session
  }

  async function open(editor: AgentContext, setting: { cwd: string; mcpServers: McpServer[]; sessionId?: string }) {
    const earlier = setting.sessionId === undefined ? undefined : ids.conversationOf(setting.sessionId)
    const { sessionId = ids.create() } = setting
    const project = projectAt(setting.cwd)
    await enterProject(engine, project, false)
    const servers = Object.fromEntries(setting.mcpServers.map((server) => [server.name, entryOf(server)]))
    for (const problem of await engine.call('addEditorServers', { project, servers })) note(`offshoot: ${problem}`)
    const session =
      sessions.get(sessionId) ??
      new EditorSession({ engine, editor, id: sessionId, project, ids, hungUp: connection.signal })
    const modes = await session.open(earlier)
    sessions.set(sessionId, session)
    return { sessionId, modes }
  }

  const stdio = ndJsonStream(
    Writable.toWeb(process.stdout),
    Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>,
  )
  const connection: AgentConnection = agent({ name: 'offshoot' })
    .onRequest('initialize', () => ({
      protocolVersion: PROTOCOL_VERSION,
      agentInfo: { name: 'offshoot', title: 'Offshoot', version },
      agentCapabilities: {
        loadSession: true,
        mcpCapabilities: { http: true },
        promptCapabilities: { image: true, embeddedContext: true },
      },
      authMethods: [],
    }))
    .onRequest('session/new', ({ client, params }) => explained(open(client, params)))
    .onRequest('session/load', async ({ client, params }) => ({ modes: (await explained(open(client, params))).modes }))
    .onRequest('session/set_mode', ({ params }) => explained(sessionOf(params.sessionId).setMode(params.modeId)))
    .onRequest('session/prompt', async ({ params, signal }) => ({
      stopReason: await explained(sessionOf(params.sessionId).prompt(params.prompt, signal)),
    }))
    .onNotification('session/cancel', ({ params }) => sessions.get(params.sessionId)?.cancel())
    .connect(stdio)

  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => connection.close())
  await connection.closed
}
