// A terminal on Windows, where node-pty starts the program some time after `spawn` has returned, and frees little by itself.
import type { IPty, spawn } from 'node-pty'
import type { Terminal, TerminalOptions } from './interface'

/** The console asks what terminal it is on, and holds the program up for seconds if nothing answers. */
const WHO_ARE_YOU = '\x1b[c'
const PLAIN_TERMINAL = '\x1b[?61c'
const INTERRUPT = '\x03'

/** What node-pty has no public way to do. A test runs its Windows code, and so notices if these names change. */
interface Internals {
  _agent: { exitCode?: number; inSocket: NodeJS.EventEmitter; _conoutSocketWorker: { dispose(): void } }
}

export function openConsole(
  start: typeof spawn,
  [file = '', ...args]: string[],
  { cwd, env, cols, rows, onLatePid, onData, onExit }: TerminalOptions,
  killTree: (pid: number) => void,
): Terminal {
  // Windows' own console stays behind as a conhost.exe once its program has exited, and node-pty's `kill` then goes by
  // a stale pid. The one that node-pty brings along ends with its last program, and passes output on in order.
  const pty = start(file, args, { cwd, env, cols, rows, useConptyDll: true }) as IPty & Internals
  const agent = pty._agent
  let started = false
  let answered = false
  let killed = false
  let released = false
  // Keys can be on their way when the console closes.
  agent.inSocket.on('error', () => {})

  function release(isRunning = agent.exitCode === undefined): void {
    if (released) return
    released = true
    // Once the program has exited, its id may be another's.
    if (isRunning) killTree(pty.pid)
    // Closing the console also ends the orphans on it, which are in no tree.
    pty.kill()
    agent._conoutSocketWorker.dispose()
  }

  const write = (data: string) => void (released || pty.write(data))

  // The console speaks first, even for a silent program.
  pty.onData((text) => {
    if (!started) {
      started = true
      if (killed) release()
      else onLatePid?.()
    }
    const asks = !answered && text.includes(WHO_ARE_YOU)
    if (asks) {
      answered = true
      write(PLAIN_TERMINAL)
    }
    // Or the window's terminal would answer too, as if the person had typed.
    onData(asks ? text.replace(WHO_ARE_YOU, '') : text)
  })
  pty.onExit(({ exitCode }) => {
    // The console can close before the exit code is in, and the program is gone all the same.
    release(false)
    onExit({ exitCode: exitCode ?? 1 })
  })

  return {
    get pid() {
      return pty.pid || undefined
    },
    write,
    terminate: () => write(INTERRUPT),
    kill() {
      killed = true
      if (started) release()
    },
  }
}
