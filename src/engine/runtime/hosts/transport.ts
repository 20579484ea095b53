// Carries frames between the engine and one host, and checks those that come in. It knows nothing of processes.
import { createServer, type Server } from 'node:net'
import type { Duplex } from 'node:stream'
import { messageOf } from '../../../protocol/errors'
import type { HostCallbacks, HostMethods } from '../../../protocol/host'
import { Peer } from '../../../protocol/peer'
import { platform } from '../../../system/platform'
import type { WorkspaceCallbacks, WorkspaceMethods } from '../../../workspace/interface'

export type HostPeer = Peer<HostMethods & WorkspaceMethods, HostCallbacks & WorkspaceCallbacks>

interface TransportEvents {
  onData(): void
  /** Nothing more can be carried. `reason` completes "The subagent process …". */
  onBroken(reason: string): void
  onClose(): void
}

export class Transport {
  /** Usable at once: frames queue until there is a stream. */
  readonly peer: HostPeer = new Peer((text) => this.write(text))
  private server: Server | undefined
  private stream: Duplex | undefined
  private queued = ''

  constructor(private readonly events: TransportEvents) {}

  get connected(): boolean {
    return this.stream !== undefined
  }

  /** Takes the first connection to a socket in this folder, and returns the socket's address. */
  listen(folder: string): string {
    const address = platform.socketAddress(folder, 'host')
    this.server = createServer((socket) => this.attach(socket))
    this.server.listen(address).on('error', (error) => this.events.onBroken(`could not start: ${error.message}`))
    return address
  }

  /** Any byte stream will do. */
  attach(stream: Duplex): void {
    this.server?.close()
    this.stream = stream.setEncoding('utf8')
    stream.on('error', () => {}) // `close` follows.
    stream.on('close', this.events.onClose)
    stream.write(this.queued)
    this.queued = ''
    this.read(stream).catch((error) => this.events.onBroken(`could not start: ${messageOf(error)}`))
  }

  close(): void {
    this.server?.close()
    this.stream?.destroy()
  }

  private async read(stream: Duplex): Promise<void> {
    const { hostSchemas } = await import('./schemas')
    stream.on('data', (text: string) => {
      this.events.onData()
      try {
        this.peer.receive(text, hostSchemas)
      } catch (error) {
        this.events.onBroken(`sent a bad frame (${messageOf(error)}) and was ended`)
      }
    })
  }

  private write(text: string): void {
    if (this.stream) this.stream.write(text)
    else this.queued += text
  }
}
