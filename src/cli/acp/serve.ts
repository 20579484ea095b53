import { Readable, Writable } from 'node:stream'
import {
  type AgentConnection,
  type AgentContext,
  agent,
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

/** Serves the Agent Client Protocol on stdio, until the editor hangs up or a signal comes. Work that is left can be resumed. */
export async function serveAcp(engine: Engine): Promise<void> {
  const ids = new SessionIds(engine.home)
  const sessions = new Map<string, EditorSession>()

  function sessionOf(id: string): EditorSession {
    const session = sessions.get(id)
    if (!session) throw RequestError.sessionNotFound(id)
    return session
  }

  async function open(editor: AgentContext, setting: { cwd: string; mcpServers: unknown[]; sessionId?: string }) {
    const earlier = setting.sessionId === undefined ? undefined : ids.conversationOf(setting.sessionId)
    const { sessionId = ids.create() } = setting
    const project = projectAt(setting.cwd)
    await enterProject(engine, project, false)
    if (setting.mcpServers.length)
      note('offshoot: the editor\'s MCP servers are not used. Add them under "mcp" in config.json.')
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
      agentCapabilities: { loadSession: true, promptCapabilities: { image: true, embeddedContext: true } },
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
