import type { Delta, HostMethods, ModelReply } from '../../protocol/host'
import type { Prompt } from '../../protocol/messages'
import type { Run } from '../../protocol/runs'
import { type Host, HostLost } from './hosts/host'
import type { Session } from './session'

type History = Pick<HostMethods['generate']['params'], 'reset' | 'prompt' | 'append'>

/** A reply, with how much of it had arrived. That is known even if its host was lost. */
export interface Attempt extends ModelReply {
  begun: boolean
  outputBytes: number
}

/** What the host lacks of the run's history. */
function unsent(session: Session, run: Run, host: Host): History {
  const { messages } = session.core.store
  const { sent } = session
  session.sent = { host, head: run.head ?? 0, epoch: run.epoch ?? 0 }
  if (sent?.host === host && sent.epoch === run.epoch) {
    return { reset: false, append: messages.between(sent.head, run.head).map(({ message }) => message) }
  }
  return { reset: true, prompt: messages.prompt(messages.epoch(run.epoch).prompt), append: messages.context(run.head) }
}

/** One attempt at a reply, on whichever host the run has. `instead` stands in place of its prompt and history. */
export async function generate(
  session: Session,
  request: Pick<HostMethods['generate']['params'], 'model' | 'apiKey' | 'epoch' | 'extra'>,
  instead: Prompt | undefined,
  onBegun: (() => void) | undefined,
): Promise<Attempt> {
  const { core, key, signal } = session
  const run = session.run()
  const idleMs = core.config.settings(run.project).idleTimeoutSeconds * 1000
  const heard = { begun: false, outputBytes: 0 }
  const progress = ({ text = '', thinking = '', unseenBytes = 0 }: Delta) => {
    onBegun?.()
    heard.begun = true
    heard.outputBytes += Buffer.byteLength(text + thinking) + unseenBytes
    if (unseenBytes && !text && !thinking) return
    const before = session.streaming ?? { text: '', thinking: '' }
    session.streaming = { text: before.text + text, thinking: before.thinking + thinking }
    core.signals.transcriptChanged(key)
  }
  const host = core.hosts.hostOf(key)
  if (instead) session.sent = undefined
  const history = instead ? { reset: true, prompt: instead, append: [] } : unsent(session, run, host)
  const reply = await host
    .call('generate', { run: key, idleMs, ...request, ...history }, { signal, progress })
    .catch((error): ModelReply => {
      if (!(error instanceof HostLost)) throw error
      return { blocks: [], stop: 'interrupted', usage: null, failure: { kind: 'host-lost', message: error.message } }
    })
  return { ...reply, ...heard }
}
