import { callSubject } from '../../../protocol/format'
import type { Image, Message, UserMessage } from '../../../protocol/messages'
import type { ExternalRun } from '../../../protocol/runs'
import { clip } from '../../../system/clip'
import { escapeTags, fromApp } from '../../runtime/notices'
import type { Records } from '../../store/store'

const RECAP_BYTES = 100_000
const RESULT_BYTES = 2000

const CUT_OFF = fromApp(
  'You were cut off while you worked on what follows, and part of it may be done. Check before you repeat a step.',
)

/** What the agent has not dealt with yet. A `fresh` session is first told all that it has missed. */
export function nextPrompt(store: Records, run: ExternalRun, fresh: boolean): { text: string; images: Image[] } {
  const { read = 0, cutOff = false } = run.external ?? {}
  const unread: UserMessage[] = []
  const earlier: Message[] = []
  for (const { id, message } of store.messages.between(fresh ? 0 : read, run.head)) {
    if (id > read && message.role === 'user') unread.push(message)
    else earlier.push(message)
  }
  const parts = [
    ...(fresh ? [...run.profile.instructions, recap(earlier)] : []),
    cutOff && CUT_OFF,
    ...(unread.length ? unread.map(({ text }) => text) : ['Go on.']),
  ]
  return { text: parts.filter(Boolean).join('\n\n'), images: unread.flatMap(({ images }) => images ?? []) }
}

function recap(messages: Message[]): string {
  const exchange = clip(escapeTags(messages.flatMap(retell).join('\n\n')), RECAP_BYTES)
  return exchange && fromApp(`This goes on from an earlier session of yours, which went as follows.\n\n${exchange}`)
}

function retell(message: Message): string[] {
  if (message.role === 'epoch') return []
  if (message.role === 'user') return [`You were told: ${message.shown ?? message.text}`]
  if (message.role === 'result') return [`Result: ${clip(message.text, RESULT_BYTES)}`]
  return message.blocks.flatMap((block) => {
    if (block.type === 'call') return `You called: ${block.name} ${callSubject(block)}`
    return block.type === 'text' ? `You said: ${block.text}` : []
  })
}
