import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { Refusal } from '../../protocol/errors'
import { oneLine } from '../../protocol/text'
import { platform } from '../../system/platform'
import { Command } from '../commands/command'
import { namingLeftovers } from '../commands/leftovers'
import type { JudgeConnection } from '../sandbox/gate'
import type { Launch } from '../sandbox/policy'
import { RunSandbox } from '../sandbox/run-sandbox'
import type { ToolContext } from './tool'

/** Starts a command line for a run, in its sandbox if it has one, and keeps the engine informed of its life. */
export async function startCommand(
  line: string,
  { request: { run, callId, cwd, env = {}, confinement, attended }, engine, state, signal }: ToolContext,
  { background, onLines }: { background: boolean; onLines(text: string): void },
): Promise<Command> {
  // The shell would get only the part before it, which is not what was judged.
  if (line.includes('\0')) throw new Refusal('A command cannot hold a NUL character.')
  if (!existsSync(cwd)) throw new Refusal(`The working directory ${cwd} does not exist.`)
  const plain: Launch = { argv: platform.shellCommand(line), cwd, env }
  const asker = { run, callId, command: randomUUID(), background }
  const judge: JudgeConnection = (target, signal) => engine.call('network', { ...asker, ...target }, { signal })
  if (state.released) throw new Refusal('Cancelled.')
  state.sandbox ??= new RunSandbox(state.scratch)
  const confined =
    confinement && (await state.sandbox.confine({ ...plain, argv: namingLeftovers(plain.argv) }, confinement, judge))
  try {
    if (signal.aborted || state.released) throw new Refusal('Cancelled.')
    const job = background ? oneLine(line, 300) : undefined
    const announce = () => engine.notify('process', { run, id: command.id, pid: command.pid, alive: true, job })
    const command: Command = new Command({
      ...(confined ?? plain),
      input: background ? 'open' : attended ? 'offered' : 'none',
      confinement,
      sandbox: confined,
      onLines,
      onLatePid: announce,
      onEnd() {
        confined?.cleanUp()
        state.commands.delete(command)
        engine.notify('process', { run, id: command.id, alive: false })
      },
    })
    state.commands.add(command)
    state.terminals.add(command, { callId, command: oneLine(line, 300), background })
    announce()
    return command
  } catch (error) {
    confined?.cleanUp()
    throw error
  }
}
