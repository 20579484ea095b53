import { execFileSync, spawnSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, type Stats, statSync } from 'node:fs'
import { join } from 'node:path'

/** The program and arguments that run a command line. It is bash everywhere, because lines are judged as bash. */
export function shellCommand(line: string): [string, ...string[]] {
  return [bashPath(), '--norc', '-c', line]
}

function bashPath(): string {
  if (process.platform !== 'win32') return existsSync('/bin/bash') ? '/bin/bash' : 'bash'
  const { ProgramFiles = '', LOCALAPPDATA = '' } = process.env
  const folders = [ProgramFiles, join(LOCALAPPDATA, 'Programs')]
  const found = folders.map((folder) => join(folder, 'Git/bin/bash.exe')).find(existsSync)
  if (!found) throw new Error('Commands need the bash of Git for Windows. Install that and try again.')
  return found
}

/** Kills these processes, their descendants, and whatever is left in their process groups or on their terminals. */
export function killTree(...roots: number[]): void {
  signalTree(roots, 'SIGKILL')
}

/** As `killTree`, after a `look` at the members. */
export function lookAndKillTree(roots: number[], look: (members: number[]) => void): void {
  signalTree(roots, 'SIGKILL', look)
}

/** Asks a tree to end. Returns its members, to be passed to `killTree` later: some will be orphans by then. */
export function terminateTree(root: number): number[] {
  return signalTree([root], 'SIGTERM')
}

function signalTree(roots: number[], signal: NodeJS.Signals, look?: (members: number[]) => void): number[] {
  if (roots.length === 0) return []
  if (process.platform === 'win32') {
    spawnSync('taskkill', ['/T', '/F', ...roots.flatMap((pid) => ['/PID', String(pid)])], { windowsHide: true })
    return roots
  }
  const members = processTree(roots)
  look?.(members)
  for (const pid of members) {
    // By group where it leads one, which also catches a child that was forked after the table was read.
    if (!send(-pid, signal)) send(pid, signal)
  }
  return members
}

/** These processes and all that belong to them. Not for Windows. */
export function processTree(roots: number[]): number[] {
  const table = process.platform === 'linux' ? linuxProcesses(roots) : bsdProcesses()
  const members = new Set(roots)
  for (const member of members) {
    for (const { pid, owners } of table) if (owners.includes(member)) members.add(pid)
  }
  return [...members]
}

export function isAlive(pid: number): boolean {
  return send(pid, 0)
}

function send(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal)
  } catch {
    return false
  }
}

interface ProcessEntry {
  pid: number
  /** Its parent, and the leaders of its group, session and terminal. */
  owners: number[]
}

function linuxProcesses(roots: number[]): ProcessEntry[] {
  const table = readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? (linuxStatus(Number(name)) ?? []) : []))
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

function linuxStatus(pid: number) {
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

function bsdProcesses(): ProcessEntry[] {
  const rows = execFileSync('/bin/ps', ['-axo', 'pid=,ppid=,pgid=,tty=,stat='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((row) => row.trim().split(/\s+/))
  const leaders = rows.filter(([, , , terminal, state]) => !terminal?.includes('?') && state?.includes('s'))
  const leaderOf = new Map(leaders.map(([pid, , , terminal]) => [terminal, pid]))
  return rows.map(([pid, parent, group, terminal]) => ({
    pid: Number(pid),
    owners: [parent, group, leaderOf.get(terminal)].map(Number),
  }))
}
