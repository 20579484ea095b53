import type { HostMethods } from '../../protocol/host'
import type { ToolContext } from '../../workspace/tools/tool'
import { ExternalAgent } from './agent'
import { Program } from './program'

/** Starts a run's external agent unless it is running, and keeps the engine informed of its life. */
export function openExternal(
  { run, launch, earlier }: HostMethods['externalOpen']['params'],
  { engine, state, signal }: Pick<ToolContext, 'engine' | 'state' | 'signal'>,
): Promise<HostMethods['externalOpen']['result']> {
  if (signal.aborted || state.released) throw new Error('was cancelled.')
  if (!state.external?.usable) {
    const program = new Program(launch)
    const tell = (alive: boolean) => program.pid && engine.notify('process', { run, pid: program.pid, alive })
    state.commands.add(program)
    tell(true)
    void program.ended.then(() => {
      state.commands.delete(program)
      tell(false)
    })
    state.external = new ExternalAgent(program, launch)
  }
  return state.external.open(earlier, signal)
}
