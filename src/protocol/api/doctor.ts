import { z } from 'zod'
import { returns } from './endpoint'

/** With a `warning` Offshoot works, but less well than it could. */
export type Finding =
  | { status: 'ok'; detail: string }
  | { status: 'warning' | 'failed'; detail: string /** What to do about it. */; advice: string }

export type Check = { name: string } & Finding

export const doctorApi = {
  /** Starts the MCP servers and external agents, and contacts the model servers and machines, that the settings name, and no others. */
  doctor: returns<Check[]>('owner')(z.object({ project: z.string().min(1).optional() })),
}
