import type { Message, Prompt, Request } from './types'

type Received = Pick<Request, 'api' | 'body' | 'raw' | 'headers' | 'closed'>

const joined = (messages: Message[]) =>
  messages
    .map((message) => message.text)
    .filter(Boolean)
    .join('\n')

/** The view of a prompt that scripts and assertions use. */
export function toRequest(received: Received, prompt: Prompt): Request {
  const messages: Message[] = []
  const names = new Map<string | undefined, string>()
  for (const message of prompt.messages) {
    const previous = messages.at(-1)
    for (const call of message.calls ?? []) names.set(call.id, call.name)
    if (message.role === 'tool')
      messages.push({ ...message, name: names.get(message.callId), isError: !!message.isError })
    else if (message.role === 'user' && previous?.role === 'user') previous.text = joined([previous, message])
    else messages.push({ ...message })
  }
  const latest = messages.slice(messages.findLastIndex((message) => message.role === 'assistant') + 1)
  return {
    ...received,
    model: prompt.model,
    system: prompt.system,
    tools: prompt.tools.map((tool) => tool.name),
    messages,
    first: messages[0]?.role === 'user' ? messages[0].text : '',
    last: joined(latest),
    text: joined(messages),
    turn: messages.filter((message) => message.role === 'assistant').length,
    results: latest.flatMap(({ role, name = '', text, isError = false }) =>
      role === 'tool' ? [{ name, text, isError }] : [],
    ),
    usage: null,
  }
}
