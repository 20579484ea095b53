import { useShallow } from 'zustand/react/shallow'
import type { RunKey } from '../../protocol/ids'
import { engine } from '../engine/client'
import { showFailure } from '../ui/toast'
import { useOverview } from './overview'

/** The conversations whose work was cut off by a crash or a quit. */
export function useInterrupted(): RunKey[] {
  return useOverview(
    useShallow(({ data }) => data?.conversations.flatMap((one) => (one.interrupted ? one.key : [])) ?? []),
  )
}

export function resume(runs: RunKey[]): void {
  for (const run of runs) engine.call('resume', { run }).catch(showFailure)
}
