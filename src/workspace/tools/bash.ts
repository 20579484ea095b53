import type { ToolResult } from '../../protocol/messages'
import { plural } from '../../protocol/text'
import type { HostToolInput } from '../../protocol/tools'
import { lastBytes } from '../../system/clip'
import { Throttle } from '../../system/throttle'
import { endResult, resultOf } from './command-result'
import { readJob, startJob } from './jobs'
import type { Tool, ToolContext } from './tool'

const DEFAULT_SECONDS = 120
const PROGRESS_MS = 100
const PROGRESS_BYTES = 8000
const CUT_OFF =
  'Outcome unknown: this command was cut off while it ran, and may or may not have taken effect. Check before you repeat it.'

type Input = HostToolInput<'bash'>

export const bash: Tool<'bash'> = (input, context) => {
  if (input.command === undefined) return readJob(input, context)
  return (input.background ? startJob : runToEnd)(input.command, input, context)
}

async function runToEnd(line: string, input: Input, context: ToolContext): Promise<ToolResult> {
  const { signal } = context
  const { timeoutSeconds = DEFAULT_SECONDS } = input
  const progress = new Throttle<string>(
    PROGRESS_MS,
    (held, next) => (held.length > PROGRESS_BYTES * 8 ? held.slice(-PROGRESS_BYTES * 2) : held) + next,
    (text) => context.progress(lastBytes(text, PROGRESS_BYTES)),
  )
  const { startCommand } = await import('./start-command')
  const command = await startCommand(line, context, { background: false, onLines: (text) => progress.push(text) })

  let interruption: string | undefined
  const interrupt = (reason: string) => {
    interruption ??= reason
    void command.stop()
  }
  const cancel = () => interrupt(CUT_OFF)
  const timedOut = `Timed out after ${plural(timeoutSeconds, 'second')}. Raise \`timeoutSeconds\`, or use \`background\`.`
  command.afterRunningFor(timeoutSeconds * 1000, () => interrupt(timedOut))
  signal.addEventListener('abort', cancel)
  await command.ended
  signal.removeEventListener('abort', cancel)
  progress.flush()

  // Releasing a run ends its commands without cancelling their calls.
  if (context.state.released) interruption ??= CUT_OFF
  if (!interruption) return endResult(command)
  const summary = interruption === timedOut ? 'timed out' : 'cancelled'
  return { ...resultOf(command, { summary }, interruption), isError: true }
}
