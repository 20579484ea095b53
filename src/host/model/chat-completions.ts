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

interface Chunk {
  system_fingerprint?: string
  choices?: { delta?: { tool_calls?: WireCall[] } }[]
}

export interface ChatPayload {
  model: string
  messages: { tool_calls?: WireCall[] }[]
}

/** The library's switches for a server that may only look like OpenAI's. A catalogue entry's own come first. */
export function chatCompat({ id, baseUrl }: Model): Library.OpenAICompletionsCompat {
  const selfHosted = baseUrl.startsWith('http:')
  return {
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

  read(event: unknown): void {
    const { system_fingerprint, choices } = (event ?? {}) as Chunk
    this.fromOllama ||= system_fingerprint === 'fp_ollama'
    for (const call of choices?.[0]?.delta?.tool_calls ?? []) {
      this.#signature ??= call.extra_content?.google?.thought_signature
      this.#renumber(call)
    }
  }

  /** Gives the reply's first call the signature that came with it. */
  sign(output: Library.AssistantMessage): void {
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
