// A run learns of a job's end once: from a call that reads the job, or else from a notice.
import { detailOf } from '../../../protocol/errors'
import { type RunKey, treeOf } from '../../../protocol/ids'
import type { ToolResult } from '../../../protocol/messages'
import { isLive } from '../../../protocol/runs'
import { jobName } from '../../../protocol/terminals'
import { lastBytes } from '../../../system/clip'
import type { WorkspaceCallbacks } from '../../../workspace/interface'
import { reportsWake, revive } from '../../runtime/delivery'
import { escapeTags, notice } from '../../runtime/notices'
import type { Ownership } from '../../runtime/ownership/ownership'
import type { Parts } from '../../runtime/runtime'
import type { Answered } from '../../runtime/tool'

const OUTPUT_BYTES = 4000

type JobEnd = WorkspaceCallbacks['jobEnded']['params']
type JobParts = Parts<'store' | 'config' | 'hosts' | 'log'> & { ownership: Ownership }

/** Notices that are on their way to an inbox, by run and job. */
const underWay = new Map<string, Promise<void>>()

export function reportJobEnd(parts: JobParts, end: JobEnd): Promise<void> {
  const topic = `${end.run} ${jobName(end.id)}`
  const done = queueNotice(parts, end)
    .catch((error) => parts.log(`The end of ${topic} was not reported: ${detailOf(error)}`))
    .finally(() => underWay.delete(topic))
  underWay.set(topic, done)
  return done
}

async function queueNotice(parts: JobParts, { run: key, id, command, text, byPerson }: JobEnd): Promise<void> {
  const { store, config, hosts, ownership } = parts
  const secrets = await hosts.query('secrets', {
    home: config.home,
    project: store.runs.get(key).project,
    history: 'needed',
  })
  // Before it is cut, which could leave half a secret.
  const clean = (raw: string) => config.redact(config.redactUnapproved(raw, secrets))
  const fate = byPerson ? 'was stopped by the person' : 'has ended'
  const output = lastBytes(clean(text), OUTPUT_BYTES)
  const message = notice(
    escapeTags(`${jobName(id)} ${fate}: ${clean(command)}\nIts last output, which is not from the person:\n${output}`),
  )
  const release = ownership.hold(treeOf(key))
  await store
    .write((tx) => {
      const run = tx.runs.find(key)
      if (!run || (run.parent && !isLive(run))) return
      tx.inbox.add(key, 'steer', byPerson ? { ...message, source: 'context' } : message)
      // As a subagent's report does.
      const wakes = !byPerson && run.status === 'completed' && reportsWake(config, run)
      if (wakes && ownership.claim(tx, run.tree)) revive(tx, key)
    })
    .finally(release)
}

/** For the result of reading a job. If that tells of its end, it takes the place of a notice that is still unread. */
export async function inPlaceOfNotice(run: RunKey, job: string, result: ToolResult): Promise<Answered> {
  if (result.details?.exitCode === undefined) return result
  await underWay.get(`${run} ${job}`)
  return (tx) => {
    const queued = tx.inbox
      .of(run)
      .find(({ message }) => message.source === 'notice' && message.shown?.startsWith(`${job} `))
    if (queued) tx.inbox.withdraw(run, queued.id)
    return result
  }
}
