// The ports on which a run's commands listen, and connections to them that the engine reads and writes by calls.
import { execFile } from 'node:child_process'
import { readdir, readFile, readlink } from 'node:fs/promises'
import type { Socket } from 'node:net'
import { Refusal } from '../../protocol/errors'
import { processTree } from '../../system/processes'
import type { ListeningPort } from '../interface'
import { machineLoopback } from '../sandbox/loopback'
import type { RunState } from './run-state'

const LISTEN = '0A'

export async function listeningPorts({ terminals }: RunState): Promise<ListeningPort[]> {
  if (process.platform === 'win32') return []
  const found = terminals.running().map(async ({ pid, confinement }) => {
    const ports = await (process.platform === 'linux' ? linuxPorts : bsdPorts)(processTree([pid]))
    const sandboxed = confinement !== undefined && !confinement.network
    return [...new Set(ports)].map((port) => ({ port, terminal: pid, sandboxed }))
  })
  return (await Promise.all(found)).flat().sort((a, b) => a.port - b.port)
}

async function linuxPorts(pids: number[]): Promise<number[]> {
  // Any of these processes may end while we look.
  const ports = pids.map(async (pid) => {
    const names = await readdir(`/proc/${pid}/fd`).catch(() => [])
    const open = await Promise.all(names.map((name) => readlink(`/proc/${pid}/fd/${name}`).catch(() => '')))
    if (!open.some((file) => file.startsWith('socket:'))) return []
    const tables = ['tcp', 'tcp6'].map((name) => readFile(`/proc/${pid}/net/${name}`, 'utf8').catch(() => ''))
    return (await Promise.all(tables))
      .flatMap((table) => table.split('\n'))
      .map((row) => row.trim().split(/\s+/))
      .filter((fields) => fields[3] === LISTEN && open.includes(`socket:[${fields[9]}]`))
      .map(([, address = '']) => Number.parseInt(address.slice(-4), 16))
  })
  return (await Promise.all(ports)).flat()
}

function bsdPorts(pids: number[]): Promise<number[]> {
  const query = ['-nP', '-Fn', '-a', '-iTCP', '-sTCP:LISTEN', '-p', pids.join()]
  // It exits with 1 when it finds nothing.
  return new Promise((resolve) =>
    execFile('/usr/sbin/lsof', query, (_, text) =>
      resolve([...text.matchAll(/^n.*:(\d+)$/gm)].map(([, port]) => Number(port))),
    ),
  )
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
