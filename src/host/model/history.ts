import type * as Library from '@earendil-works/pi-ai'
import { normalizeContext } from '@earendil-works/pi-ai/utils/transcript'
import type { ModelRequest } from '../../protocol/host'
import {
  type AssistantMessage,
  type Block,
  callsOf,
  type Image,
  type Message,
  type ResultMessage,
  type ToolCall,
} from '../../protocol/messages'
import { type Model, NO_SPEND } from '../../protocol/models'
import { isResponsesApi } from './apis'

type Part = Library.TextContent | Library.ImageContent
type Turn = Pick<AssistantMessage, 'blocks' | 'usage'>

const NO_COST = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 }

/** Mistral's models, whoever serves them, refuse a user message straight after a result. This goes between. */
const ACKNOWLEDGEMENT: Turn = { blocks: [{ type: 'text', text: 'I have the results.' }], usage: null }

/**
 * The history in the library's form. It depends on nothing but the request, and within an epoch a longer history only
 * adds to the end, so caches and thinking signatures stay valid.
 */
export function toContext({ model, prompt, messages }: ModelRequest): Library.TranscriptContext {
  const results = new Map<string, ResultMessage>()
  for (const message of messages) if (message.role === 'result') results.set(message.callId, message)
  const replayFrom = firstReplayable(messages, model.api)
  const converted: Library.Message[] = []
  let said: Part[] = []

  // Adjacent user messages go as one, and one is supplied where there is none: many servers insist that roles alternate.
  const closeUserTurn = () => {
    if (converted.at(-1)?.role === 'toolResult') {
      if (said.length === 0) return
      if (isMistral(model)) converted.push(toAssistant(ACKNOWLEDGEMENT, model, false))
    }
    const content = said.length > 0 ? said : toParts('Continue.')
    converted.push({
      role: 'user',
      content: model.api === 'openai-completions' ? flatten(content) : content,
      timestamp: 0,
    })
    said = []
  }

  messages.forEach((message, index) => {
    if (message.role === 'user') said.push(...toParts(message.text, message.images))
    if (message.role !== 'assistant' || !message.blocks.some(isVisible)) return
    closeUserTurn()
    const replay = index > replayFrom && isReplayable(message, model)
    converted.push(toAssistant(message, model, replay))
    for (const call of callsOf(message)) {
      const result = results.get(call.id)
      if (result) converted.push(toResult(result, libraryId(call, replay), call.name))
    }
  })
  closeUserTurn()
  return normalizeContext({
    systemPrompt: prompt.system.trim() && prompt.system,
    tools: prompt.tools,
    messages: converted,
  })
}

/** Where an API signs thinking over all that precedes it, any epoch voids it; elsewhere only a rejection does. */
function firstReplayable(messages: readonly Message[], api: string): number {
  const bound = api === 'anthropic-messages' || isResponsesApi(api)
  return messages.findLastIndex((message) => message.role === 'epoch' && (bound || message.reason === 'recovery'))
}

function isReplayable(message: AssistantMessage, model: Model): boolean {
  if (message.model !== model.ref || message.api !== model.api || message.stop === 'interrupted') return false
  // A reasoning item is refused without the item that followed it, and blank text cannot be sent.
  return !isResponsesApi(model.api) || message.blocks.every((block) => block.type === 'thinking' || isVisible(block))
}

function isMistral({ api, id }: Model): boolean {
  return api === 'mistral-conversations' || /[sx]tral\b/i.test(id)
}

function isVisible(block: Block): boolean {
  return block.type === 'call' || (block.type === 'text' && block.text.trim() !== '')
}

/** Without `replay` the turn goes as another model's would: text and calls, with no thinking or signatures. */
function toAssistant(message: Turn, model: Model, replay: boolean): Library.AssistantMessage {
  // Thinking that nothing follows led up to calls that were cut off.
  const end = message.blocks.findLastIndex((block) => block.type !== 'thinking') + 1
  const blocks = message.blocks
    .slice(0, end)
    .filter((block) => isVisible(block) || (replay && (block.signature || takesUnsignedThinking(block, model))))
  return {
    role: 'assistant',
    content: blocks.map((block) => toContent(block, replay)),
    api: model.api,
    provider: model.provider,
    model: replay ? model.id : '',
    usage: { ...(message.usage ?? NO_SPEND), totalTokens: 0, cost: NO_COST },
    stopReason: 'stop',
    timestamp: 0,
  }
}

/** The library would send Anthropic unsigned thinking as if the model had said it aloud. */
function takesUnsignedThinking(block: Block, { api, native }: Model): boolean {
  const compat = native?.compat as Library.AnthropicMessagesCompat | undefined
  return block.type === 'thinking' && (api !== 'anthropic-messages' || compat?.allowEmptySignature === true)
}

function toContent(block: Block, replay: boolean): Library.AssistantMessage['content'][number] {
  switch (block.type) {
    case 'text':
      return { type: 'text', text: block.text, textSignature: block.signature }
    case 'thinking':
      return { type: 'thinking', thinking: block.text, thinkingSignature: block.signature, redacted: block.redacted }
    case 'call':
      return {
        type: 'toolCall',
        id: libraryId(block, replay),
        name: block.name,
        arguments: block.input as Library.JsonObject,
        thoughtSignature: replay ? block.signature : undefined,
      }
  }
}

function libraryId({ id, itemId }: ToolCall, replay: boolean): string {
  return replay && itemId ? `${id}|${itemId}` : id
}

function toResult(result: ResultMessage, toolCallId: string, toolName: string): Library.ToolResultMessage {
  const parts = toParts(result.text, result.images)
  const content = parts.length > 0 ? parts : toParts('(no output)')
  return { role: 'toolResult', toolCallId, toolName, content, isError: result.isError ?? false, timestamp: 0 }
}

/** For a model without vision the library puts a note in each image's place. */
function toParts(text: string, images: Image[] = []): Part[] {
  const pictures = images.map(({ mediaType, data }): Part => ({ type: 'image', mimeType: mediaType, data }))
  return text.trim() ? [{ type: 'text', text }, ...pictures] : pictures
}

/** A plain string is the one form of content that every server of the Chat Completions kind accepts. */
function flatten(parts: Part[]): string | Part[] {
  return parts.every((part) => part.type === 'text') ? parts.map((part) => part.text).join('\n\n') : parts
}
