import type { EpochMessage, Message } from '../../protocol/messages'

const NO_IMAGE = '[An image was left out here, because the provider refused it.]'
const NO_TEXT = '[This was left out, because the provider refused its content.]'

/** The history as it is sent: what its epochs have set aside is replaced by a note. */
export function withoutRefused(messages: readonly Message[]): readonly Message[] {
  let sent = messages
  for (const [at, epoch] of messages.entries()) {
    if (epoch.role !== 'epoch' || !epoch.setAside) continue
    const { setAside } = epoch
    const answered =
      setAside === 'images' ? -1 : messages.slice(0, at).findLastIndex(({ role }) => role === 'assistant')
    sent = sent.map((message, index) => (index > answered && index < at ? without(setAside, message) : message))
  }
  return sent
}

function without(refused: NonNullable<EpochMessage['setAside']>, message: Message): Message {
  if (message.role === 'epoch' || message.role === 'assistant') return message
  if (refused === 'images' || refused === 'new-images')
    return message.images?.length ? { ...message, text: `${message.text}\n\n${NO_IMAGE}`, images: [] } : message
  const stays = message.role === 'user' && (refused === 'new-results' || ['context', 'notice'].includes(message.source))
  return stays ? message : { ...message, text: NO_TEXT, images: [] }
}
