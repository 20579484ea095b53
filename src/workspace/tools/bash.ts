import { Refusal } from '../../protocol/errors'
import type { ResultDetails, ToolResult } from '../../protocol/messages'
import { plural } from '../../protocol/text'
import type { HostToolInput } from '../../protocol/tools'
import { lastBytes } from '../../system/clip'
import { Throttle } from '../../system/throttle'
import type { Command } from '../commands/command'
import { type Tool, type ToolContext, withNotes } from './tool'

const DEFAULT_SECONDS = 120
const MAX_JOBS = 16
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

async function startJob(line: string, { timeoutSeconds }: Input, context: ToolContext): Promise<ToolResult> {
  const { jobs } = context.state
  if ([...jobs.values()].filter((job) => job.exitCode === undefined).length >= MAX_JOBS) {
    throw new Refusal(`${MAX_JOBS} background jobs are running already. Stop one first.`)
  }
  const { startCommand } = await import('./start-command')
  const command = await startCommand(line, context, { background: true, onLines: () => {} })
  if (timeoutSeconds) {
    const timer = setTimeout(() => command.stop(), timeoutSeconds * 1000)
    void command.ended.then(() => clearTimeout(timer))
  }
  // Unlike a counter, this cannot give a new job the id of one that the run had on an earlier host.
  const id = `job-${command.pid}`
  jobs.set(id, command)
  return { text: `Started ${id}. Pass it as \`job\` to read its output or to stop it.`, details: { summary: id } }
}

async function readJob({ job = '', stop }: Input, { state: { jobs } }: ToolContext): Promise<ToolResult> {
  const command = jobs.get(job)
  if (!command) {
    const known = jobs.size > 0 ? `You have: ${[...jobs.keys()].join(', ')}.` : 'You have none; start it again.'
    throw new Refusal(`There is no job ${job}: jobs are lost when their run or its process ends. ${known}`)
  }
  if (command.exitCode !== undefined) return endResult(command)
  if (stop) await command.stop()
  const summary = stop ? 'stopped' : 'running'
  return resultOf(command, { summary }, `${job} is ${summary}.`)
}

function endResult(command: Command): ToolResult {
  const { exitCode } = command
  const isError = exitCode !== 0
  return { ...resultOf(command, { exitCode, summary: `exit ${exitCode}` }, `Exit code ${exitCode}`), isError }
}

function resultOf(command: Command, details: ResultDetails, ...notes: (string | false | undefined)[]): ToolResult {
  notes.push(...command.sandboxNotes(!!details.exitCode))
  const { text, styled, long } = command.output.take()
  if (long) return { text: withNotes('', ...notes), longOutput: long, details }
  return {
    text: withNotes(text.trimEnd() || '(no output)', ...notes),
    details: { ...details, styled: styled && withNotes(styled.trimEnd(), ...notes) },
  }
}
