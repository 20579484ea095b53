import { randomUUID } from 'node:crypto'
import { win32 } from 'node:path'
import { openConsole } from './conpty'
import { bashCommand, findGitBash, fromBashPath, supervisedBash } from './git-bash'
import type { Argv, Platform, SystemCalls } from './interface'

/** What replacing a file gives while a virus scanner, the indexer or an editor has it open. */
const BUSY = ['EPERM', 'EACCES', 'EBUSY']
const BUSY_WAITS_MS = [10, 20, 40, 80, 160, 320, 640]
const SHARE = /^[\\/]{2}(?:[?.][\\/]UNC[\\/])?([^\\/]+)/i

export function windows(system: SystemCalls): Platform {
  const systemProgram = (name: string) => win32.join(system.env.SystemRoot ?? 'C:\\Windows', 'System32', name)
  const taskkill = systemProgram('taskkill.exe')
  /** Windows gives an id out again as soon as nobody holds its process open, so the caller must. */
  const killTree = (pid: number) => void system.run([taskkill, '/T', '/F', '/PID', String(pid)])
  let bash: string | undefined

  return {
    name: 'win32',
    shellCommand(line) {
      bash ??= findGitBash(system)
      return bashCommand(bash, line)
    },
    supervised: supervisedBash,
    openTerminal: (start, argv, options) => openConsole(start, argv, options, killTree),
    hasProcessGroups: false,
    treeOf: (child) => ({
      terminate() {},
      kill() {
        // Node holds a child open until it has reported its exit.
        if (child.pid && child.exitCode === null && !child.signalCode) killTree(child.pid)
      },
    }),
    killAbandoned(roots) {
      if (roots.length === 0) return
      // Reading `Handle` holds the process open. One that began after ours was seen has merely been given its id.
      const steps = roots.map(
        ({ pid, seenAt }) =>
          `try { $p = Get-Process -Id ${pid} -ErrorAction Stop; $null = $p.Handle; ` +
          `if (([DateTimeOffset]$p.StartTime).ToUnixTimeMilliseconds() -le ${seenAt}) ` +
          `{ & '${taskkill.replaceAll("'", "''")}' /T /F /PID ${pid} } } catch {}`,
      )
      const powershell = systemProgram('WindowsPowerShell\\v1.0\\powershell.exe')
      system.run([powershell, '-NoProfile', '-NonInteractive', '-Command', steps.join('; ')])
    },
    listeningPorts: async () => [],
    hasLoginShell: false,
    copyEnvironment,
    // Windows would look for `git` in the current folder first, which may be a project that is not trusted.
    ownVariables: { NoDefaultCurrentDirectoryInExePath: '1' },
    programFile: (name) => `${name}.exe`,
    sandbox: undefined,
    canUseMachines: false,

    usualPath: (path) => fromBashPath(path, system.tempFolder()),
    serverOf: (path) => SHARE.exec(fromBashPath(path, ''))?.[1]?.toLowerCase(),
    dataFolder: 'AppData/Local/Offshoot',
    socketsFolder: system.tempFolder,
    // Pipes lie in no folder, and all users share their names.
    socketAddress: (_, name) => `\\\\.\\pipe\\offshoot-${name}-${randomUUID()}`,
    whenNotBusy(step) {
      for (const ms of BUSY_WAITS_MS) {
        try {
          return step()
        } catch (error) {
          if (!BUSY.includes(Object(error).code)) throw error
          system.sleep(ms)
        }
      }
      step()
    },
    cpOptions: undefined,
    hasFind: false,
    // Without it git fails on paths of more than 260 characters, which a worktree's longer root makes likely.
    gitSettings: { 'core.longpaths': 'true' },

    browserOpener: [systemProgram('rundll32.exe'), 'url.dll,FileProtocolHandler'],
    editorFolders: ({ LOCALAPPDATA }) =>
      LOCALAPPDATA ? ['Microsoft VS Code', 'cursor'].map((app) => win32.join(LOCALAPPDATA, 'Programs', app)) : [],
    // A detached program gets no console, so `start` has to make one.
    terminalOpeners: ({ TERMINAL }): Argv[] => [
      ...(TERMINAL ? [[TERMINAL] as Argv] : []),
      [systemProgram('cmd.exe'), '/d', '/c', 'start', systemProgram('WindowsPowerShell\\v1.0\\powershell.exe')],
    ],
    hasDock: false,
    trayIconWidth: 32,
    notificationsReadMarkup: false,
    notificationAdvice: 'Check that Offshoot is allowed in Settings → System → Notifications.',
  }
}

/** Windows takes `Path` for `PATH`, but a plain object does not, and would end up with both. */
function copyEnvironment<Value>(env: Record<string, Value>): Record<string, Value> {
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name.replace(/^path$/i, 'PATH'), value]))
}
