import { useShallow } from 'zustand/react/shallow'
import type { RunKey } from '../../protocol/ids'
import { engine } from '../client/engine'
import { showFailure } from '../ui/toast'
import { navigate, useNavigation } from './navigation'
import { firstOverview, useOverview } from './overview'

/** The conversations whose work was cut off by a crash or a quit. */
export function useInterrupted(): RunKey[] {
  return useOverview(
    useShallow(({ data }) => data?.conversations.flatMap((one) => (one.interrupted ? one.key : [])) ?? []),
  )
}

/** Opens the project's latest interrupted conversation, since a crash can lose the note of which one was open. */
export async function showInterrupted(project: string): Promise<void> {
  const found = (await firstOverview()).conversations.find((one) => one.interrupted && one.project === project)
  if (found && useNavigation.getState().page === 'new') navigate.toConversation(found.key)
}

export function resume(runs: RunKey[]): void {
  for (const run of runs) engine.call('resume', { run }).catch(showFailure)
}
