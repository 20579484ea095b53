import type { RunKey } from '../../protocol/ids'
import type { UserMessage } from '../../protocol/messages'
import type { Tx } from '../store/store'

/** Keeps text that an agent wrote from opening or closing one of our wrappers. */
export function escapeTags(text: string): string {
  return text.replace(/<(?=[\s/]*(?:report|offshoot)\b)/gi, '&lt;')
}

/** Marks text in the user role as the app's. */
export function fromApp(text: string): string {
  return `<offshoot>\n${text}\n</offshoot>`
}

export function notice(text: string): UserMessage {
  return { role: 'user', source: 'notice', text: fromApp(text), shown: text }
}

/** Someone's words, after a note from the app that says whose they are, and before any reports that they pass on. */
export function introduced(
  source: UserMessage['source'],
  introduction: string,
  words: string,
  passedOn = '',
): UserMessage {
  return { role: 'user', source, text: `${fromApp(introduction)}\n\n${escapeTags(words)}${passedOn}`, shown: words }
}

/** It reads this before its next turn. */
export function tellAgent(tx: Tx, { key }: { key: RunKey }, news: string): void {
  tx.inbox.add(key, 'steer', { role: 'user', source: 'context', text: fromApp(escapeTags(news)) })
}
