import { formatDuration } from './format'
import type { Run } from './runs'

/** In place of a machine's name: whichever has a free slot, and this computer. */
export const ANY_MACHINE = 'any'
export const THIS_MACHINE = 'local'

/** The name of the other machine that a run works on, if it does. */
export function remoteMachineOf({ machine }: Pick<Run, 'machine'>): string | undefined {
  return machine?.name === THIS_MACHINE ? undefined : machine?.name
}

/** Such as `on box, queued 12s`. A wait of under a second is not worth a word. */
export function machineNote(run: Pick<Run, 'machine'>): string | undefined {
  const [name, queuedMs = 0] = [remoteMachineOf(run), run.machine?.queuedMs]
  return name && `on ${name}${queuedMs >= 1000 ? `, queued ${formatDuration(queuedMs)}` : ''}`
}
