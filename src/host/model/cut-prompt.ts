import type { ModelFailure, ModelRequest } from '../../protocol/host'
import { promptTokens, type Usage } from '../../protocol/models'
import { plural } from '../../protocol/text'

/**
 * Ollama drops the start of a prompt that is too long, and answers anyway. Only its count shows that: a word takes at
 * least one token. Replies and schemas are not counted here, since templates leave parts of them out.
 */
export function cutPrompt({ model, prompt, messages }: ModelRequest, usage: Usage | null): ModelFailure | undefined {
  const texts = [
    prompt.system,
    ...prompt.tools.map((tool) => tool.description),
    ...messages.map((message) => (message.role === 'user' || message.role === 'result' ? message.text : '')),
  ]
  const words = texts.reduce((sum, text) => sum + (text.match(/\p{L}+|\d+/gu)?.length ?? 0), 0)
  const read = usage && promptTokens(usage)
  if (!read || read >= words) return undefined
  return {
    kind: 'fatal',
    message:
      `${model.provider} cut the prompt to ${plural(read, 'token')}, so its reply was not used. ` +
      `Raise OLLAMA_CONTEXT_LENGTH on the server, and set contextWindow for ${model.id} to the same number.`,
  }
}
