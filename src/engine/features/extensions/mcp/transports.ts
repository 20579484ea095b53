import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as delay } from 'node:timers/promises'
import {
  type AuthProvider,
  isJSONRPCRequest,
  type JSONRPCMessage,
  ReadBuffer,
  StreamableHTTPClientTransport,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client'
import spawn from 'cross-spawn'
import { messageOf, Refusal } from '../../../../protocol/errors'
import { platform } from '../../../../system/platform'

const GRACE_MS = 500
const STDERR_TAIL = 2000
/** Its input ends when this process does, however that happens. */
const WATCHDOG = 'read -r _; kill -s TERM -- "-$1"; sleep 1; kill -s KILL -- "-$1"'

interface Program {
  command: string
  args: string[]
  cwd: string
  env: Record<string, string>
}

/** MCP over a program's standard streams. The library's own transport would end only the program, not what it started. */
export class ProcessTransport implements Transport {
  onmessage?: Transport['onmessage']
  onclose?: () => void
  /** Why the program went away by itself. */
  failure?: string
  /** The end of its error output, which is a log and no sign of trouble. */
  printed = ''
  readonly #messages = new ReadBuffer()
  #spoke = false
  #child?: ChildProcess
  #watchdog?: ChildProcess
  #ended?: Promise<unknown>
  #closed?: Promise<void>

  constructor(private readonly program: Program) {}

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.program
    const child = spawn(command, args, { cwd, env, detached: platform.hasProcessGroups, windowsHide: true })
    this.#child = child
    this.#ended = new Promise((resolve) => child.on('close', resolve))
    child.on('error', (error: NodeJS.ErrnoException) => {
      this.#fail(error.code === 'ENOENT' ? `The program "${command}" was not found (from ${cwd}).` : error.message)
    })
    child.on('exit', (code, signal) => {
      const where = this.#spoke ? '' : ` It was started in ${cwd}, so a relative path in "args" counts from there.`
      this.#fail(`It ended with ${signal ?? `exit code ${code}`}.${where}`)
    })
    // A broken pipe is reported as the exit that caused it.
    child.stdin?.on('error', () => {})
    child.stdout?.on('data', (chunk: Buffer) => this.#receive(chunk))
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      this.printed = (this.printed + text).slice(-STDERR_TAIL)
    })
    if (child.pid && platform.hasProcessGroups) {
      this.#watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'offshoot-watchdog', String(child.pid)], {
        cwd: '/',
        env: { PATH: `/usr/bin:/bin:${env.PATH}` },
        detached: true,
        stdio: ['pipe', 'ignore', 'ignore'],
      }).on('error', (error) => this.#fail(error.message))
    }
    await once(child, 'spawn')
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin?.write(serializeMessage(message))
  }

  /** Closes its input, then asks, then kills. Resolves once nothing of its tree is left. */
  close(): Promise<void> {
    this.#closed ??= this.#shutDown()
    return this.#closed
  }

  async #shutDown(): Promise<void> {
    const child = this.#child
    const grace = () => Promise.race([this.#ended, delay(GRACE_MS, undefined, { ref: false })])
    if (child?.pid) {
      child.stdin?.end()
      await grace()
      const tree = platform.treeOf(child)
      tree.terminate()
      await grace()
      tree.kill()
      child.stdout?.destroy()
      child.stderr?.destroy()
    }
    this.#watchdog?.kill('SIGKILL')
    this.onclose?.()
  }

  #fail(reason: string): void {
    if (!this.#closed) this.failure = reason
    void this.close()
  }

  #receive(chunk: Buffer): void {
    try {
      this.#messages.append(chunk)
    } catch (error) {
      this.#fail(`It sent too long a message: ${messageOf(error)}.`)
    }
    for (;;) {
      try {
        const message = this.#messages.readMessage()
        if (!message) return
        this.#spoke = true
        this.onmessage?.(message)
      } catch {
        // Many servers log to their output. Such a line is skipped.
      }
    }
  }
}

const CLOSE_TIMEOUT_MS = 500
/** An error code of our own, which no server sends. */
export const STREAM_BROKE = -39_001

type Send = StreamableHTTPClientTransport['send']

/** Streamable HTTP. Left to itself, the library waits out the time-out of a request whose stream has ended unanswered. */
export class HttpTransport extends StreamableHTTPClientTransport {
  constructor(url: string, headers: Record<string, string>, authProvider?: AuthProvider) {
    const address = URL.parse(url)
    if (!address || !/^https?:$/.test(address.protocol))
      throw new Refusal('Its url must start with http:// or https://.')
    super(address, { requestInit: { headers }, authProvider })
  }

  override send(...[message, options]: Parameters<Send>): ReturnType<Send> {
    if (!isJSONRPCRequest(message)) return super.send(message, options)
    const error = { code: STREAM_BROKE, message: 'The connection broke before it answered.' }
    // The client ignores this if the answer came first.
    const onRequestStreamEnd = () => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error })
    return super.send(message, { ...options, onRequestStreamEnd })
  }

  /** Lets the server drop the session, if it is quick to. */
  override async close(): Promise<void> {
    await Promise.race([this.terminateSession().catch(() => {}), delay(CLOSE_TIMEOUT_MS, undefined, { ref: false })])
    await super.close()
  }
}
