import type { ChildProcessWithoutNullStreams } from 'node:child_process'
import { Readable, Writable } from 'node:stream'
import { setTimeout as delay } from 'node:timers/promises'
import { ndJsonStream, type Stream } from '@agentclientprotocol/sdk'
import spawn from 'cross-spawn'
import type { ExternalLaunch } from '../../protocol/host'
import { stripEscapes } from '../../protocol/text'
import { platform } from '../../system/platform'
import type { ProcessTree } from '../../system/platform/interface'

const STOP_GRACE_MS = 1000
/** Its last output can arrive after its exit, but a process that escaped the kill could hold the pipes open for ever. */
const DRAIN_MS = 500
const STDERR_CHARS = 2000

/** An external agent's process, which speaks the protocol on pipes. When it ends, so does everything that it started. */
export class Program {
  readonly stream: Stream
  /** Says how it ended, as in "The agent …". */
  readonly ended: Promise<string>

  private readonly child: ChildProcessWithoutNullStreams
  private readonly tree: ProcessTree
  private stderr = ''
  private killTimer: NodeJS.Timeout | undefined
  private exited = false

  constructor({ file, args, cwd, env }: ExternalLaunch) {
    // A process group of its own is how its orphans are found.
    const options = { cwd, env, detached: platform.hasProcessGroups, windowsHide: true }
    this.child = spawn(file, args, options) as ChildProcessWithoutNullStreams
    this.tree = platform.treeOf(this.child)
    const { stdin, stdout, stderr } = this.child
    stdin.on('error', () => {}) // Its exit tells why.
    stderr.setEncoding('utf8').on('data', (text: string) => {
      this.stderr = (this.stderr + text).slice(-STDERR_CHARS)
    })
    this.stream = ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout) as ReadableStream<Uint8Array>)
    this.ended = this.awaitEnd()
  }

  /** Undefined if it could not start. */
  get pid(): number | undefined {
    return this.child.pid
  }

  get lastWords(): string {
    return stripEscapes(this.stderr).trim()
  }

  /** Gives it a moment to save its session, then kills it. */
  async stop(): Promise<void> {
    if (this.pid && !this.exited && !this.killTimer) {
      this.tree.terminate()
      this.child.stdin.end()
      this.killTimer = setTimeout(() => this.kill(), STOP_GRACE_MS)
    }
    await this.ended
  }

  kill(): void {
    if (!this.exited) this.tree.kill()
  }

  private async awaitEnd(): Promise<string> {
    const drained = new Promise((resolve) => this.child.once('close', resolve))
    const how = await new Promise<string>((resolve) => {
      this.child.on('error', (error) => resolve(`could not start: ${error.message}.`))
      this.child.on('exit', (code, signal) => resolve(`ended (${signal ? `signal ${signal}` : `exit code ${code}`}).`))
    })
    this.kill()
    this.exited = true
    clearTimeout(this.killTimer)
    await Promise.race([drained, delay(DRAIN_MS)])
    return how
  }
}
