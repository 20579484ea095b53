import { once } from 'node:events'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import type { AddressInfo, Socket } from 'node:net'
import { WebSocketServer } from 'ws'
import type { Engine } from '../engine/app/engine'
import { messageOf, Refusal } from '../protocol/errors'
import { MAX_FRAME_BYTES, SOCKET_PATH } from '../protocol/wire'
import { checkAddress, type ListenOptions } from './address'
import { Clients } from './clients'
import { pageHandler } from './page'

const MOST_TCP_CONNECTIONS = 256
const IDLE_MS = 30_000

export interface RemoteServer {
  /** Someone is using the page on some device. */
  isWatched(): boolean
  close(): Promise<void>
}

/** Serves the window's page, and the engine to paired devices. `project` is where their new conversations start. */
export async function startServer(engine: Engine, options: ListenOptions, project?: string): Promise<RemoteServer> {
  const { host, tls, allowsHost, allowsSocket, linkTo } = checkAddress(options)
  const server = tls ? createTlsServer({ ...tls, handshakeTimeout: IDLE_MS }) : createServer()
  server.maxConnections = MOST_TCP_CONNECTIONS
  server.timeout = IDLE_MS
  const servePage = pageHandler()
  server.on('request', (request, response) => {
    if (allowsHost(request.headers)) return servePage(request, response)
    response.writeHead(403, { 'content-type': 'text/plain' })
    response.end('Offshoot is not served under this name. For a tunnel, set its public address in Remote access.\n')
  })

  await once(server.listen(options.port, host), 'listening').catch((error) => {
    const why = error.code === 'EADDRINUSE' ? 'the port is in use. Choose another' : messageOf(error)
    throw new Refusal(`Offshoot cannot listen on ${host}, port ${options.port}: ${why}.`)
  })
  server.on('error', console.error)

  const clients = new Clients(engine, project)
  // Browsers send no pings, and answers to those of a client that reads nothing would pile up.
  const sockets = new WebSocketServer({
    noServer: true,
    path: SOCKET_PATH,
    maxPayload: MAX_FRAME_BYTES,
    autoPong: false,
  })
  server.on('upgrade', (request, raw: Socket, head) => {
    raw.on('error', () => {})
    if (allowsSocket(request.headers))
      sockets.handleUpgrade(request, raw, head, (socket) => clients.accept(socket, raw))
    else raw.end('HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n', () => raw.destroy())
  })
  await engine.remote.setServing({ address: linkTo((server.address() as AddressInfo).port) })

  return {
    isWatched: () => clients.isWatched,
    async close() {
      clients.close()
      server.close()
      server.closeAllConnections()
      for (const socket of sockets.clients) socket.terminate()
      await engine.remote.setServing({})
    },
  }
}
