import type { Log } from '../../system/log'
import type { Config } from '../config/config'
import type { Signals } from '../store/signals'
import type { Store } from '../store/store'
import type { Features } from './features'
import type { HostPool } from './hosts/pool'
import type { Drivers } from './loop'
import type { Scheduler } from './scheduler/scheduler'

/** The parts that driving runs takes. A function names those that it uses, alone or as `Parts`. */
export interface Runtime {
  store: Store
  config: Config
  signals: Signals
  features: Features
  hosts: HostPool
  scheduler: Scheduler
  drivers: Drivers
  log: Log
  /** Nothing of its runs may be left on disk. */
  ephemeral: boolean
  /** A person can type into commands' terminals. */
  attended: boolean
  /** Nobody is there to answer requests. */
  nobodyAnswers: boolean
}

export type Parts<Name extends keyof Runtime> = Pick<Runtime, Name>
