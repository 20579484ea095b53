import { once } from 'node:events'
import { type AddressInfo, createServer, type Socket } from 'node:net'
import { Duplex, pipeline } from 'node:stream'
import type { RunKey } from '../../../protocol/ids'
import type { Workspace } from '../../../workspace/interface'

interface Forward {
  port: Promise<number>
  closing: AbortController
}

/** Makes runs' ports reachable on this machine's loopback. The bytes travel as workspace calls, so a run can be anywhere. */
export class Forwards {
  private readonly byRun = new Map<RunKey, Map<number, Forward>>()

  constructor(private readonly workspaceOf: (run: RunKey) => Workspace | undefined) {}

  /** The port on `127.0.0.1` that leads to the run's. It stays the same until the run is released. */
  open(run: RunKey, port: number): Promise<number> {
    const forwards = this.byRun.get(run) ?? new Map<number, Forward>()
    const forward = forwards.get(port) ?? this.listen(run, port)
    this.byRun.set(run, forwards.set(port, forward))
    return forward.port
  }

  close(run: RunKey): void {
    for (const { closing } of this.byRun.get(run)?.values() ?? []) closing.abort()
    this.byRun.delete(run)
  }

  private listen(run: RunKey, port: number): Forward {
    const closing = new AbortController()
    const { signal } = closing
    const server = createServer({ allowHalfOpen: true }, (socket) => {
      const workspace = this.workspaceOf(run)
      if (workspace) carry(socket, workspace, run, port)
      else socket.destroy()
    })
    server.listen({ host: '127.0.0.1', port: 0, signal }).unref()
    return { closing, port: once(server, 'listening', { signal }).then(() => (server.address() as AddressInfo).port) }
  }
}

/** One read and one write are under way at a time, so a slow end holds the other back. */
function carry(socket: Socket, workspace: Workspace, run: RunKey, port: number): void {
  let id = 0
  const settle = (call: Promise<unknown>, done: (error?: Error) => void) => void call.then(() => done(), done)
  const far = new Duplex({
    construct: (done) =>
      settle(
        workspace.call('portOpen', { run, port }).then((opened) => (id = opened)),
        done,
      ),
    read: () =>
      void workspace.call('portRead', { id }).then(
        (data) => far.push(data === null ? null : Buffer.from(data, 'base64')),
        (error) => far.destroy(error),
      ),
    write: (chunk: Buffer, _, done) =>
      settle(workspace.call('portWrite', { id, data: chunk.toString('base64') }), done),
    final: (done) => settle(workspace.call('portWrite', { id, data: null }), done),
    destroy: (error, done) => settle(workspace.call('portClose', { id }), () => done(error)),
  })
  pipeline(socket, far, socket, () => far.destroy())
}
