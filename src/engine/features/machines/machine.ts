import { setTimeout as delay } from 'node:timers/promises'
import { Refusal } from '../../../protocol/errors'
import type { MachineSettings } from '../../../protocol/settings'
import { KeyedLock } from '../../../system/keyed-lock'
import type { Config } from '../../config/config'
import type { Semaphore } from '../../runtime/scheduler/semaphore'
import { Connection } from './connection'
import type { ServerFiles } from './server-files'

/** How long a shared connection waits for another run. */
const LINGER_MS = 15_000
/** An sshd begins to drop log-ins when ten are under way. */
const LOGIN_GAP_MS = 250

export interface Lease {
  connection: Connection
  end(): void
}

/** One of the `machines` of the settings. Its runs share one connection, except with Slurm, where each has a job. */
export class Machine {
  /** So that siblings send the project once. */
  readonly sending = new KeyedLock()
  private readonly users = new Map<Connection, number>()
  private shared: { connection: Connection; settings: string } | undefined
  private linger: NodeJS.Timeout | undefined
  private nextLogin = 0
  private closed = false

  constructor(
    readonly name: string,
    readonly slots: Semaphore,
    private readonly config: Config,
    private readonly files: ServerFiles,
  ) {}

  get settings(): MachineSettings {
    const settings = this.config.settings().machines[this.name]
    if (!settings) throw new Refusal(`The machine "${this.name}" is no longer in your settings.`)
    return settings
  }

  lease(onQueued?: (job: string) => void): Lease {
    if (this.closed) throw new Refusal('Offshoot is shutting down.')
    const { settings } = this
    const isCurrent = this.shared?.settings === JSON.stringify(settings) && !this.shared.connection.lost
    const connection = (isCurrent && this.shared?.connection) || this.connect(settings, onQueued)
    const count = (change: number) => this.users.set(connection, (this.users.get(connection) ?? 0) + change)
    count(1)
    let isOver = false
    const end = () => {
      if (isOver || !this.users.has(connection)) return
      isOver = true
      count(-1)
      const closeIfIdle = () => void (this.users.get(connection) || connection.close())
      if (connection !== this.shared?.connection || !connection.isUp) return closeIfIdle()
      clearTimeout(this.linger)
      this.linger = setTimeout(closeIfIdle, LINGER_MS)
    }
    return { connection, end }
  }

  async close(): Promise<void> {
    this.closed = true
    clearTimeout(this.linger)
    await Promise.all([...this.users.keys()].map((connection) => connection.close()))
  }

  private connect(settings: MachineSettings, onQueued?: (job: string) => void): Connection {
    const wait = settings.ssh ? Math.max(0, this.nextLogin - Date.now()) : 0
    this.nextLogin = Date.now() + wait + LOGIN_GAP_MS
    const env = delay(wait).then(() => this.config.commandEnvironment())
    const connection = new Connection(this.name, settings, this.files, env, onQueued)
    void connection.gone.then(() => this.users.delete(connection))
    const earlier = this.shared?.connection
    if (earlier && !this.users.get(earlier)) void earlier.close()
    this.shared = settings.slurm ? undefined : { connection, settings: JSON.stringify(settings) }
    return connection
  }
}
