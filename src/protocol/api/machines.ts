import { z } from 'zod'
import { returns } from './endpoint'

export const machinesApi = {
  /** Starts the workspace server on a machine, or refuses with the cause. `lacks` are sentences. */
  testMachine: returns<{ summary: string; lacks: string[] }>('owner')(z.object({ name: z.string().min(1) })),
}
