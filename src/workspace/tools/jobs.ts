// The `bash` tool's background commands.
import { setTimeout as sleep } from 'node:timers/promises'
import { Refusal } from '../../protocol/errors'
import type { ToolResult } from '../../protocol/messages'
import { jobName } from '../../protocol/terminals'
import { oneLine } from '../../protocol/text'
import type { HostToolInput } from '../../protocol/tools'
import type { Job, RunState } from '../commands/run-state'
import { endResult, resultOf } from './command-result'
import { type ToolContext, withNotes } from './tool'

const MAX_JOBS = 16
/** Starting a job waits this long at most for its first lines, and only until they have paused. */
const FIRST_OUTPUT_MS = 2000
const PAUSE_MS = 400

type Input = HostToolInput<'bash'>

export async function startJob(line: string, { timeoutSeconds }: Input, context: ToolContext): Promise<ToolResult> {
  const { state, engine, request, signal } = context
  if ([...state.jobs.values()].filter(({ command }) => command.exitCode === undefined).length >= MAX_JOBS) {
    throw new Refusal(`${MAX_JOBS} background jobs are running already. Stop one first.`)
  }
  const { startCommand } = await import('./start-command')
  const paused = new AbortController()
  let pause: NodeJS.Timeout | undefined
  const onLines = () => {
    if (!paused.signal.aborted) pause = pause?.refresh() ?? setTimeout(() => paused.abort(), PAUSE_MS)
  }
  const command = await startCommand(line, context, { background: true, onLines })
  const job: Job = { command, watchers: 0 }
  const name = jobName(command.id)
  state.jobs.set(name, job)

  if (timeoutSeconds) command.afterRunningFor(timeoutSeconds * 1000, () => command.stop())
  void command.ended.then(() => {
    if (job.watchers > 0 || state.released) return
    job.last = endResult(command)
    // Whole, since the engine could not find half a secret.
    const text = [job.last.longOutput, job.last.text].filter(Boolean).join('\n')
    const facts = { command: oneLine(line, 300), text, byPerson: job.stoppedByPerson ?? false }
    engine.notify('jobEnded', { run: request.run, id: command.id, ...facts })
  })

  await watch(job, waitForEnd(job, FIRST_OUTPUT_MS, AbortSignal.any([signal, paused.signal])))
  if (command.exitCode === undefined)
    return resultOf(command, { summary: name }, `Started ${name}. You will be told when it ends.`)
  const result = endResult(command)
  return { ...result, text: withNotes(result.text, `${name} has already ended.`) }
}

export async function readJob(input: Input, { state: { jobs }, signal }: ToolContext): Promise<ToolResult> {
  const { job: name = '', stop, waitSeconds = 0 } = input
  const job = jobs.get(name)
  if (!job) {
    const known = jobs.size > 0 ? `You have: ${[...jobs.keys()].join(', ')}.` : 'You have none; start it again.'
    throw new Refusal(`There is no job ${name}: jobs are lost when their run or its process ends. ${known}`)
  }
  const { command, last } = job
  job.last = undefined
  if (command.exitCode !== undefined) return last ?? endResult(command)
  await watch(job, stop ? command.stop() : waitForEnd(job, waitSeconds * 1000, signal))
  if (!stop && command.exitCode !== undefined) return endResult(command)
  const summary = stop ? 'stopped' : 'running'
  return resultOf(command, { summary }, `${name} is ${summary}.`)
}

export async function stopForPerson({ jobs }: RunState, id: number): Promise<void> {
  const job = jobs.get(jobName(id))
  if (!job) return
  job.stoppedByPerson = true
  await job.command.stop()
}

async function watch(job: Job, until: Promise<void>): Promise<void> {
  job.watchers++
  await until
  job.watchers--
}

async function waitForEnd({ command }: Job, ms: number, signal: AbortSignal): Promise<void> {
  const done = new AbortController()
  const time = sleep(ms, undefined, { signal: AbortSignal.any([signal, done.signal]) }).catch(() => {})
  await Promise.race([command.ended, time])
  done.abort()
}
