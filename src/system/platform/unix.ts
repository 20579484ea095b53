// What Linux and macOS share. By itself it serves any other Unix.
import { posix } from 'node:path'
import type { Argv, Platform, ProcessTree, SystemCalls } from './interface'

/** Leaves room for our own names within the 104 bytes that macOS allows a socket's path. */
const MAX_TEMP_BYTES = 70
const TERMINALS = ['x-terminal-emulator', 'gnome-terminal', 'konsole', 'xfce4-terminal', 'kitty', 'alacritty', 'xterm']

export interface ProcessEntry {
  pid: number
  /** Its parent, and the leaders of its group, session and terminal. */
  owners: number[]
}

/** How a system tells what runs on it. */
export interface ProcessTable {
  entries(roots: number[]): ProcessEntry[]
  ports(pids: number[]): Promise<number[]>
}

export function unix(system: SystemCalls, name: string, table = bsdTable(system)): Platform {
  /** These processes, their descendants, and whatever is left in their process groups or on their terminals. */
  function membersOf(roots: number[]): number[] {
    const entries = roots.length > 0 ? table.entries(roots) : []
    const members = new Set(roots)
    for (const member of members) {
      for (const { pid, owners } of entries) if (owners.includes(member)) members.add(pid)
    }
    return [...members]
  }

  function treeOf(roots: number[]): ProcessTree {
    // Those that were asked to end are remembered, since some will be orphans by the time of the kill.
    let members = roots
    const send = (signal: NodeJS.Signals, look?: (members: number[]) => void) => {
      members = membersOf(members)
      look?.(members)
      // By group where it leads one, which also catches a child that was forked after the table was read.
      for (const pid of members) if (!system.signal(-pid, signal)) system.signal(pid, signal)
    }
    return { terminate: () => send('SIGTERM'), kill: (look) => send('SIGKILL', look) }
  }

  return {
    name,
    shellCommand: (line) => [system.exists('/bin/bash') ? '/bin/bash' : 'bash', '--norc', '-c', line],
    supervised(argv, input, token) {
      // Should this process die with the engine, the terminal hangs up, which wakes a stopped shell that kills the group.
      const sentry = `/bin/sh -c 'trap "kill -KILL 0" HUP; trap "" TERM; kill -STOP $$' &`
      const script = `${sentry} trap : INT TERM; "$@"${input === 'none' ? ' </dev/null' : ''}; printf '\\033]${token};%s\\007' $?; kill -STOP $$`
      return ['/bin/sh', '-c', script, 'sh', ...argv]
    },
    openTerminal(start, [file = '', ...args], { cwd, env, cols, rows, onData, onExit }) {
      const pty = start(file, args, { cwd, env, cols, rows })
      pty.onData(onData)
      pty.onExit(onExit)
      return { pid: pty.pid, write: (data) => pty.write(data), ...treeOf([pty.pid]) }
    },
    hasProcessGroups: true,
    treeOf: ({ pid }) => treeOf(pid ? [pid] : []),
    // Ids are given out in turn here, and not at all while a group of that id has members.
    killAbandoned: (roots) => treeOf(roots.map(({ pid }) => pid)).kill(),
    listeningPorts: (pid) => table.ports(membersOf([pid])),
    hasLoginShell: true,
    copyEnvironment: (env) => ({ ...env }),
    ownVariables: {},
    programFile: (program) => program,
    sandbox: undefined,
    canUseMachines: true,

    usualPath: (path) => path,
    serverOf: () => undefined,
    dataFolder: '.local/share/offshoot',
    socketsFolder: () => (Buffer.byteLength(system.tempFolder()) <= MAX_TEMP_BYTES ? system.tempFolder() : '/tmp'),
    socketAddress: (folder, socket) => posix.join(folder, `${socket}.sock`),
    whenNotBusy: (step) => step(),
    cpOptions: undefined,
    hasFind: true,
    gitSettings: {},

    browserOpener: ['xdg-open'],
    editorFolders: () => [],
    terminalOpeners: ({ TERMINAL }) => [TERMINAL ?? [], TERMINALS].flat().map((program): Argv => [program]),
    hasDock: false,
    trayIconWidth: 32,
    notificationsReadMarkup: true,
    notificationAdvice: 'Check that your desktop runs a notification service.',
  }
}

function bsdTable(system: SystemCalls): ProcessTable {
  return {
    entries() {
      const rows = system
        .run(['/bin/ps', '-axo', 'pid=,ppid=,pgid=,tty=,stat='])
        .trim()
        .split('\n')
        .map((row) => row.trim().split(/\s+/))
      const leaders = rows.filter(([, , , terminal, state]) => !terminal?.includes('?') && state?.includes('s'))
      const leaderOf = new Map(leaders.map(([pid, , , terminal]) => [terminal, pid]))
      return rows.map(([pid, parent, group, terminal]) => ({
        pid: Number(pid),
        owners: [parent, group, leaderOf.get(terminal)].map(Number),
      }))
    },
    async ports(pids) {
      const text = await system.runAsync([
        '/usr/sbin/lsof',
        '-nP',
        '-Fn',
        '-a',
        '-iTCP',
        '-sTCP:LISTEN',
        '-p',
        pids.join(),
      ])
      return [...text.matchAll(/^n.*:(\d+)$/gm)].map(([, port]) => Number(port))
    },
  }
}
