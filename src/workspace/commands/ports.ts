// The ports on which a run's commands listen, and connections to them that the engine reads and writes by calls.
import type { Socket } from 'node:net'
import { Refusal } from '../../protocol/errors'
import { platform } from '../../system/platform'
import type { ListeningPort } from '../interface'
import { machineLoopback } from '../sandbox/loopback'
import type { RunState } from './run-state'

export async function listeningPorts({ terminals }: RunState): Promise<ListeningPort[]> {
  const found = terminals.running().map(async ({ id, pid, confinement }) => {
    const ports = pid ? await platform.listeningPorts(pid) : []
    const sandboxed = confinement !== undefined && !confinement.network
    return [...new Set(ports)].map((port) => ({ port, terminal: id, sandboxed }))
  })
  return (await Promise.all(found)).flat().sort((a, b) => a.port - b.port)
}

/** Reaches only the run's own servers. */
export async function connectToPort(state: RunState, port: number): Promise<Socket> {
  const listening = (await listeningPorts(state)).find((one) => one.port === port)
  if (!listening) throw new Refusal(`No command of this run listens on port ${port}.`)
  const inside = listening.sandboxed && (await state.sandbox?.loopback())
  return (inside || machineLoopback).connect(port)
}

const connections = new Map<number, { socket: Socket; chunks: AsyncIterator<Buffer> }>()
let count = 0

export async function openConnection(state: RunState, port: number): Promise<number> {
  const socket = await connectToPort(state, port)
  // The next read or write reports it.
  socket.on('error', () => {})
  connections.set(++count, { socket, chunks: socket.iterator({ destroyOnReturn: false }) })
  return count
}

export async function readConnection(id: number): Promise<string | null> {
  const next = await connections.get(id)?.chunks.next()
  return !next || next.done ? null : next.value.toString('base64')
}

export function writeConnection(id: number, data: string | null): Promise<null> {
  const socket = connections.get(id)?.socket
  return new Promise((resolve) => {
    if (!socket?.writable) resolve(null)
    else if (data === null) socket.end(() => resolve(null))
    else socket.write(data, 'base64', () => resolve(null))
  })
}

export function closeConnection(id: number): null {
  connections.get(id)?.socket.destroy()
  connections.delete(id)
  return null
}
