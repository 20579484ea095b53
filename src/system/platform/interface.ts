// All that differs between operating systems. Other code asks for an ability here, and never which system it is on.
import type { ChildProcess } from 'node:child_process'
import type { spawn } from 'node-pty'

export type Environment = Record<string, string | undefined>
export type Argv = [program: string, ...args: string[]]

/** What a platform asks of its system. Tests pass their own, so that each platform can be tested on any other. */
export interface SystemCalls {
  env: Environment
  tempFolder(): string
  exists(path: string): boolean
  /** What the program prints, whether or not it fails. */
  run(argv: Argv): string
  runAsync(argv: Argv): Promise<string>
  /** Whether there was such a process, or group for a negative id. */
  signal(pid: number, signal: NodeJS.Signals | 0): boolean
  sleep(ms: number): void
}

/** A process with all that it started. */
export interface ProcessTree {
  /** Asks them to end, where the system has a way to ask. */
  terminate(): void
  /** `look` is first shown their ids, where the system tells them. */
  kill(look?: (members: number[]) => void): void
}

export interface Terminal extends ProcessTree {
  /** Undefined while the program is yet to be started, so it cannot serve as a name. */
  readonly pid: number | undefined
  write(data: string): void
}

export interface TerminalOptions {
  cwd: string
  env: Environment
  cols: number
  rows?: number
  /** Called once the pid is known, if it was not at first. */
  onLatePid?(): void
  onData(text: string): void
  onExit(end: { exitCode: number; signal?: number }): void
}

/**
 * `open`: a command's input is the terminal, since many watchers exit when their input ends. `offered`: likewise, but a
 * read is ended after a long silence with nobody looking. `none`: its input is empty.
 */
export type CommandInput = 'open' | 'offered' | 'none'

interface Processes {
  /** Runs a command line. It is bash everywhere, because lines are judged as bash. */
  shellCommand(line: string): Argv
  /**
   * When a terminal's last process exits, output that is still unread can be lost. So a small shell runs the command,
   * writes `ESC ] token ; exit code BEL` behind its output, and holds the terminal open until it is killed.
   */
  supervised(argv: string[], input: CommandInput, token: string): string[]
  /** `start` is node-pty's, which is passed in because it is slow to load. */
  openTerminal(start: typeof spawn, argv: string[], options: TerminalOptions): Terminal
  /** Spawn with `detached` set to this. A group is how orphans are found; without groups, children end with us. */
  hasProcessGroups: boolean
  treeOf(child: Pick<ChildProcess, 'pid' | 'exitCode' | 'signalCode'>): ProcessTree
  /** Kills the trees that a dead process left. Each root was known to be running at `seenAt`. */
  killAbandoned(roots: { pid: number; seenAt: number }[]): void
  /** The TCP ports on which a process's tree listens. */
  listeningPorts(pid: number): Promise<number[]>
  /** Whether a login shell's profile can add to the PATH that an app is started with. */
  hasLoginShell: boolean
  /** A plain copy, with the PATH under that name. */
  copyEnvironment<Value>(env: Record<string, Value>): Record<string, Value>
  /** What each of our processes sets in its own environment. */
  ownVariables: Environment
  /** The name of a program's file. */
  programFile(name: string): string
  sandbox: 'bubblewrap' | 'seatbelt' | undefined
  canUseMachines: boolean
}

interface Files {
  /** The usual spelling of a path that may be written in another way, as a shell would take it. Links are not followed. */
  usualPath(path: string): string
  /** The other computer that a path names, if any. Merely looking at such a path sends it the user's credentials. */
  serverOf(path: string): string | undefined
  /** Offshoot's folder for large data, from the user's home. */
  dataFolder: string
  /** A temp folder in whose subfolders `socketAddress` works. */
  socketsFolder(): string
  socketAddress(folder: string, name: string): string
  /** Runs a step that replaces or moves a file, again if need be while another program has the file open. */
  whenNotBusy(step: () => void): void
  /** For a `cp` that keeps modes, times and links. It clones where the disk can, and is several times faster than Node. */
  cpOptions: string[] | undefined
  hasFind: boolean
  /** What git needs in order to handle every file here. */
  gitSettings: Record<string, string>
}

interface Desktop {
  /** Opens the web address that follows, with no shell. */
  browserOpener: Argv
  /** Where installers put editors without adding them to the PATH. */
  editorFolders(env: Environment): string[]
  /** The ways to open a terminal in a folder, best first. Each is started in that folder. */
  terminalOpeners(env: Environment, folder: string): Argv[]
  /** An app has a menu of its own, and outlives its window, which the Dock brings back. */
  hasDock: boolean
  trayIconWidth: number
  notificationsReadMarkup: boolean
  /** What to do when the system refuses a notification. */
  notificationAdvice: string
}

export interface Platform extends Processes, Files, Desktop {
  /** To show, or to match with another computer's. */
  name: string
}
