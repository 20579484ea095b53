import type * as Library from '@earendil-works/pi-ai'
import type { Model } from '../../protocol/models'

/** What Gemini documents for calls that it did not sign itself. */
export const FOREIGN_CALL_SIGNATURE = 'skip_thought_signature_validator'

interface WireCall {
  index?: number
  id?: string
  function?: { name?: string }
  extra_content?: { google?: { thought_signature?: string } }
}

interface WireDelta {
  content?: unknown
  reasoning_content?: string
  tool_calls?: WireCall[]
}

interface Chunk {
  system_fingerprint?: string
  choices?: { delta?: WireDelta; finish_reason?: string | null }[]
}

export interface ChatPayload {
  model: string
  messages: { tool_calls?: WireCall[] }[]
}

/** The library's switches for a server that may only look like OpenAI's. A catalogue entry's own come first. */
export function chatCompat({ id, baseUrl }: Model): Library.OpenAICompletionsCompat {
  const selfHosted = baseUrl.startsWith('http:')
  return {
    // Some servers end a whole reply with `[DONE]` alone, which the caller checks for.
    supportsFinishReason: false,
    // Gemini's endpoint, among others, refuses the field.
    ...(URL.parse(baseUrl)?.hostname !== 'api.openai.com' && { supportsStore: false }),
    // Ollama ignores the newer name, and OpenAI's models behind a proxy refuse the older.
    ...(selfHosted && !/(^|\/)(gpt-|o)\d/.test(id) && { maxTokensField: 'max_tokens' }),
  }
}

/** Gemini wants the first call of each turn back with its signature, which the library does not send on this API. */
export function addSignatures({ model, messages }: ChatPayload, context: Library.TranscriptContext): void {
  const standIn = /^(models\/|google\/)?gemini-/.test(model) ? FOREIGN_CALL_SIGNATURE : undefined
  const signatures = new Map<string | undefined, string | undefined>(
    context.messages
      .flatMap((message) => (message.role === 'assistant' ? message.content : []))
      .flatMap((block) => (block.type === 'toolCall' ? [[block.id, block.thoughtSignature]] : [])),
  )
  for (const { tool_calls } of messages) {
    const first = tool_calls?.[0]
    const signature = first && (signatures.get(first.id) ?? standIn)
    if (signature) first.extra_content = { google: { thought_signature: signature } }
  }
}

/** Sees each chunk of one reply before the library does, for what that would miss or misread. */
export class ChatStream {
  fromOllama = false
  #signature?: string
  /** By the server's index: the call that now has it, and the index that the library is given. */
  #slots = new Map<number, { id?: string; index: number }>()
  #count = 0
  #tags = new ThinkTags()

  read(event: unknown): void {
    const { system_fingerprint, choices } = (event ?? {}) as Chunk
    this.fromOllama ||= system_fingerprint === 'fp_ollama'
    const choice = choices?.[0]
    if (choice) {
      choice.delta ??= {}
      this.#tags.sort(choice.delta, Boolean(choice.finish_reason))
    }
    for (const call of choice?.delta?.tool_calls ?? []) {
      this.#signature ??= call.extra_content?.google?.thought_signature
      this.#renumber(call)
    }
  }

  /** Gives the reply's first call the signature that came with it. Thinking that came in tags is not sent back in a field. */
  finish(output: Library.AssistantMessage): void {
    if (this.#tags.found) {
      output.content.sort((a, b) => Number(b.type === 'thinking') - Number(a.type === 'thinking'))
      for (const block of output.content) if (block.type === 'thinking') block.thinkingSignature = undefined
    }
    const first = output.content.find((block) => block.type === 'toolCall')
    if (first) first.thoughtSignature ??= this.#signature
  }

  /** Some servers give all parallel calls one index, and the library would join their arguments. */
  #renumber(call: WireCall): void {
    if (typeof call.index !== 'number') return
    const known = this.#slots.get(call.index)
    const isNew = !known || (known.id && call.id && call.id !== known.id && call.function?.name)
    const slot = isNew ? { id: call.id, index: this.#count++ } : known
    this.#slots.set(call.index, slot)
    call.index = slot.index
  }
}

const OPEN = '<think>'
const CLOSE = '</think>'

/** A server with no parser for its model's thinking leaves that at the start of the content, in tags that any chunk may split. */
class ThinkTags {
  found = false
  #place: 'start' | 'thinking' | 'gap' | 'answer' = 'start'
  #held = ''

  /** Moves the thinking in a delta's content to the field in which the library looks for it. */
  sort(delta: WireDelta, isLast: boolean): void {
    if (this.#place === 'answer' || Array.isArray(delta.content)) return
    let text = this.#held + (delta.content ?? '')
    this.#held = delta.content = ''
    if (this.#place === 'start') {
      const start = text.trimStart()
      this.found = start.startsWith(OPEN)
      if (!this.found && !isLast && OPEN.startsWith(start)) {
        this.#held = text
        return
      }
      this.#place = this.found ? 'thinking' : 'answer'
      if (this.found) text = start.slice(OPEN.length)
    }
    if (this.#place === 'thinking') {
      const end = text.indexOf(CLOSE)
      const tag = text.lastIndexOf('<')
      if (end < 0 && tag >= 0 && !isLast && CLOSE.startsWith(text.slice(tag))) this.#held = text.slice(tag)
      delta.reasoning_content ||= text.slice(0, end < 0 ? text.length - this.#held.length : end)
      if (end < 0) return
      this.#place = 'gap'
      text = text.slice(end + CLOSE.length)
    }
    if (this.#place === 'gap') text = text.trimStart()
    if (text) this.#place = 'answer'
    delta.content = text
  }
}
