import { create } from 'zustand'
import type { Intent } from '../../protocol/desktop'
import { desktop } from '../client/engine'
import { runCommand, startIn } from '../state/actions'
import { showInterrupted } from '../state/interrupted'
import { navigate, useNavigation } from '../state/navigation'

/** Problems that the shell reported, for the banner. */
export const useShellProblems = create<{ problems: string[] }>(() => ({ problems: [] }))

function report(problem: string): void {
  useShellProblems.setState(({ problems }) => ({ problems: [...new Set(problems).add(problem)] }))
}

function act(intent: Intent): void {
  switch (intent.kind) {
    case 'command':
      runCommand(intent.command)
      break
    case 'project': {
      // Someone who comes back to the project that they were working in finds it as they left it.
      const { page, project } = useNavigation.getState()
      if (page !== 'conversation' || project !== intent.path) {
        startIn(intent.path)
        void showInterrupted(intent.path)
      }
      break
    }
    case 'conversation':
      navigate.toConversation(intent.run)
      break
    case 'problem':
      report(intent.message)
      break
    case 'start-afresh':
      navigate.forgetConversation()
      report('The window crashed again, so it did not reopen what it was showing. Your agents kept working.')
  }
}

/** Acts on what the shell asks, from now on. Resolves, with their number, once those already waiting are done. */
export function followIntents(): Promise<number> {
  const take = async () => (await desktop.takeIntents()).map(act).length
  desktop.onIntentsWaiting(take)
  return take()
}
