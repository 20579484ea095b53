import { isInstruction, openai, SERVER_ERROR } from './openai'
import { demand, demandUserLast, isBlank } from './rules'
import type { Dialect, Encoder, Message, Request, Usage, Wire } from './types'
import { COMMENT, data, halves, textOf, toBlock } from './wire'

const FINISH_REASONS = {
  done: 'stop',
  calls: 'tool_calls',
  length: 'length',
  refusal: 'content_filter',
  pause: 'stop',
  malformed: 'malformed_function_call',
}

export function openaiCompletions(): Dialect {
  // DeepSeek wants the reasoning behind a call back in every later request. Keyed by model and call id.
  const reasoning = new Map<string, string>()
  return {
    ...openai,
    api: 'openai-completions',
    path: /^\/v1\/chat\/completions$/,
    read: ({ model, messages, tools = [] }) => ({
      model,
      system: messages.flatMap(({ role, content }: Wire) => (isInstruction(role) ? [textOf(content)] : [])).join('\n'),
      tools: tools.map((tool: Wire) => ({ name: tool.function.name, schema: tool.function.parameters })),
      messages: messages.filter(({ role }: Wire) => !isInstruction(role)).map(readMessage),
      blocks: [...tools, ...messages].map(toBlock),
    }),
    check(body, prompt) {
      demand(body.stream === true, 'This server only streams')
      demand((body.prompt_cache_key ?? '').length <= 64, 'prompt_cache_key is longer than 64 characters')
      demandUserLast(prompt)
      for (const { role, content, tool_calls, reasoning_content } of body.messages) {
        const hasImage = Array.isArray(content) && content.some((part) => part.type === 'image_url')
        demand(role === 'tool' || tool_calls?.length || hasImage || !isBlank(textOf(content)), `Blank ${role} message`)
        const expected = reasoning.get(`${body.model} ${tool_calls?.[0]?.id}`)
        demand(!expected || expected === reasoning_content, 'The `reasoning_content` must be passed back to the API')
      }
    },
    overflow: (tokens, limit) => ({
      status: 400,
      code: 'context_length_exceeded',
      message: `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens.`,
    }),
    reported: (usage, at, body) => (at === 'end' && body.stream_options?.include_usage ? usage : null),
    encoder: (request, serial) => encoder(request, serial, reasoning),
  }
}

function readMessage({ role, content, tool_calls = [], tool_call_id }: Wire): Message {
  const text = textOf(content)
  if (role === 'tool') return { role, text, callId: tool_call_id }
  if (role === 'user') return { role, text }
  const calls = tool_calls.map(({ id, function: called }: Wire) => ({
    id,
    name: called.name,
    input: JSON.parse(called.arguments),
  }))
  return { role, text, calls }
}

function wireUsage({ input, output, cacheRead, cacheWrite }: Usage) {
  const prompt = input + cacheRead + cacheWrite
  return {
    prompt_tokens: prompt,
    completion_tokens: output,
    total_tokens: prompt + output,
    prompt_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
  }
}

function encoder({ model }: Request, serial: number, reasoning: Map<string, string>): Encoder {
  let calls = 0
  let thought = ''
  const chunk = (fields: object) =>
    data({ id: `chatcmpl-${serial}`, object: 'chat.completion.chunk', model, ...fields })
  const delta = (fields: object, finish_reason: string | null = null) =>
    chunk({ choices: [{ index: 0, delta: fields, finish_reason }], usage: null })
  return {
    start: () => delta({ role: 'assistant', content: '' }),
    thinking(text) {
      thought += text
      return delta({ reasoning_content: text })
    },
    text: (content) => delta({ content }),
    call({ id, name, json }, cut) {
      const index = calls++
      if (id && !isBlank(thought)) reasoning.set(`${model} ${id}`, thought)
      const [head, tail] = halves(json)
      const first = delta({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: head } }] })
      return cut ? first : first + delta({ tool_calls: [{ index, function: { arguments: tail } }] })
    },
    end: (stop, usage) =>
      `${delta({}, FINISH_REASONS[stop])}${usage ? chunk({ choices: [], usage: wireUsage(usage) }) : ''}data: [DONE]\n\n`,
    ping: () => COMMENT,
    error: () => data({ error: { ...SERVER_ERROR, type: 'server_error' } }),
  }
}
