import type { HostMethods } from '../../protocol/host'
import type { RunKey } from '../../protocol/ids'
import { newCommandId } from '../../workspace/commands/run-state'
import type { ToolContext } from '../../workspace/tools/tool'
import { ExternalAgent } from './agent'
import { Program } from './program'

/** Starts a run's external agent unless it is running, and keeps the engine informed of its life. */
export function openExternal(
  { run, launch, earlier }: HostMethods['externalOpen']['params'],
  { engine, state, signal }: Pick<ToolContext, 'engine' | 'state' | 'signal'>,
  agents: Map<RunKey, ExternalAgent>,
): Promise<HostMethods['externalOpen']['result']> {
  if (signal.aborted || state.released) throw new Error('was cancelled.')
  let agent = agents.get(run)
  if (!agent?.usable) {
    const program = new Program(launch)
    const id = newCommandId()
    const tell = (alive: boolean) => engine.notify('process', { run, id, pid: program.pid, alive })
    state.commands.add(program)
    tell(true)
    void program.ended.then(() => {
      state.commands.delete(program)
      tell(false)
    })
    agent = new ExternalAgent(program, launch)
    agents.set(run, agent)
  }
  return agent.open(earlier, signal)
}
