import { readdirSync, readFileSync, type Stats, statSync } from 'node:fs'
import { readdir, readFile, readlink } from 'node:fs/promises'
import type { Platform, SystemCalls } from './interface'
import { type ProcessEntry, unix } from './unix'

const LISTEN = '0A'

export function linux(system: SystemCalls): Platform {
  return {
    ...unix(system, 'linux', { entries: readProcesses, ports: readPorts }),
    sandbox: 'bubblewrap',
    cpOptions: ['-RP', '--preserve=mode,timestamps', '--reflink=auto'],
  }
}

function readProcesses(roots: number[]): ProcessEntry[] {
  const table = readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? (statusOf(Number(name)) ?? []) : []))
  // A process that left the session and lost its parent is still known by the terminal that it writes to.
  for (const leader of table.filter(({ pid, session }) => pid === session && roots.includes(pid))) {
    const terminal = openFile(leader.pid, 2)
    if (!leader.terminal || terminal?.rdev !== leader.terminal) continue
    const isTerminal = (file?: Stats) => file?.dev === terminal.dev && file.ino === terminal.ino
    for (const { pid, started, owners } of table) {
      if (started >= leader.started && [0, 1, 2].some((fd) => isTerminal(openFile(pid, fd)))) owners.push(leader.pid)
    }
  }
  return table
}

function statusOf(pid: number) {
  try {
    const text = readFileSync(`/proc/${pid}/stat`, 'utf8')
    // The fields follow the program's name, which may hold spaces and brackets.
    const fields = text.slice(text.lastIndexOf(')') + 2).split(' ', 20)
    const [, parent = 0, group = 0, session = 0, terminal = 0] = fields.map(Number)
    return { pid, session, terminal, started: Number(fields[19]), owners: [parent, group, session] }
  } catch {
    return undefined // It has just ended.
  }
}

function openFile(pid: number, fd: number): Stats | undefined {
  try {
    return statSync(`/proc/${pid}/fd/${fd}`)
  } catch {
    return undefined // Closed, or another user's.
  }
}

async function readPorts(pids: number[]): Promise<number[]> {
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
