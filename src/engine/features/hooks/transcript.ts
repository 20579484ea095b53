// The file at a hook's `transcript_path`: the run's history, a line for each message, as Claude Code writes it.
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Message } from '../../../protocol/messages'
import { transcriptsOf } from '../../runtime/long-output'
import type { Session } from '../../runtime/session'
import { namesOf, theirInput } from './tool-fields'

/** The newest message in each run's file. */
const written = new WeakMap<Session, number>()

/** Brings the file up to date, and returns its path. It does not yield, since hooks run side by side. */
export function updateTranscript(session: Session): string {
  const { id, conversation, head, cwd } = session.run()
  const folder = transcriptsOf(session.runtime, conversation)
  const after = written.get(session) ?? 0
  const lines = session.store.messages.between(after, head).flatMap(({ id, at, message }) => {
    const theirs = theirMessage(session, message)
    const timestamp = new Date(at).toISOString()
    return theirs ? `${JSON.stringify({ type: theirs.role, uuid: String(id), timestamp, cwd, message: theirs })}\n` : []
  })
  const path = join(folder, `${id}.jsonl`)
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  writeFileSync(path, session.config.redact(lines.join('')), { mode: 0o600, flag: after ? 'a' : 'w' })
  written.set(session, head ?? 0)
  return path
}

function theirMessage(session: Session, message: Message) {
  if (message.role === 'epoch') return undefined
  if (message.role === 'user')
    return ['context', 'hook'].includes(message.source) ? undefined : { role: 'user', content: message.text }
  if (message.role === 'result') {
    const { callId, text, isError = false } = message
    return { role: 'user', content: [{ type: 'tool_result', tool_use_id: callId, content: text, is_error: isError }] }
  }
  const content = message.blocks.flatMap((block): object[] => {
    if (block.type !== 'call') return block.type === 'text' ? [{ type: 'text', text: block.text }] : []
    return [{ type: 'tool_use', id: block.id, name: namesOf(block)[0], input: theirInput({ ...block, session }) }]
  })
  return { role: 'assistant', model: message.model, content }
}
