import { isInstruction, openai, SERVER_ERROR } from './openai'
import { demand, demandUserLast, isBlank } from './rules'
import type { Dialect, Encoder, Message, Request, Usage, Wire } from './types'
import { COMMENT, event, halves, sign, textOf, toBlock } from './wire'

const INCOMPLETE_REASONS: Record<string, string> = {
  length: 'max_output_tokens',
  refusal: 'content_filter',
  malformed: 'malformed_function_call',
}

const itemsOf = ({ input }: Wire): Wire[] => (typeof input === 'string' ? [{ role: 'user', content: input }] : input)
const encrypted = (model: string, { id, summary }: Wire) => sign(model, id, textOf(summary))

export function openaiResponses(): Dialect {
  // The reasoning item that came just before an item, by that item's id.
  const reasonedBy = new Map<string, string>()
  return {
    ...openai,
    api: 'openai-responses',
    path: /^\/v1\/responses(\?|$)/,
    read(body) {
      const items = itemsOf(body)
      const tools = body.tools ?? []
      const instructions = items.filter((item) => isInstruction(item.role)).map((item) => textOf(item.content))
      return {
        model: body.model,
        system: [body.instructions, ...instructions].filter(Boolean).join('\n'),
        tools: tools.map((tool: Wire) => ({ name: tool.name, schema: tool.parameters })),
        messages: readItems(items),
        blocks: [...tools, body.instructions ?? '', ...items].map(toBlock),
      }
    },
    check(body, prompt) {
      demand(body.stream === true, 'This server only streams')
      demand(!body.previous_response_id, 'Previous response not found: this server stores none')
      demand((body.prompt_cache_key ?? '').length <= 64, 'prompt_cache_key is longer than 64 characters')
      demandUserLast(prompt)
      checkItems(body, reasonedBy)
    },
    overflow: () => ({
      status: 400,
      code: 'context_length_exceeded',
      message: 'Your input exceeds the context window of this model. Please adjust your input and try again.',
    }),
    reported: (usage, at) => (at === 'end' ? usage : null),
    encoder: (request, serial) => encoder(request, serial, reasonedBy),
  }
}

function readItems(items: Wire[]): Message[] {
  const messages: Message[] = []
  const assistant = () => {
    if (messages.at(-1)?.role !== 'assistant') messages.push({ role: 'assistant', text: '', calls: [] })
    return messages.at(-1) as Required<Message>
  }
  for (const item of items) {
    if (item.role === 'user') messages.push({ role: 'user', text: textOf(item.content) })
    else if (item.role === 'assistant') assistant().text += textOf(item.content)
    else if (item.type === 'function_call')
      assistant().calls.push({ id: item.call_id, name: item.name, input: JSON.parse(item.arguments) })
    else if (item.type === 'function_call_output')
      messages.push({ role: 'tool', text: textOf(item.output), callId: item.call_id })
  }
  return messages
}

function checkItems(body: Wire, reasonedBy: Map<string, string>) {
  const items = itemsOf(body)
  const ids = items.flatMap((item) => item.id ?? [])
  demand(new Set(ids).size === ids.length, 'Duplicate item id')
  items.forEach((item, index) => {
    if (item.role) {
      const texts = typeof item.content === 'string' ? [{ text: item.content }] : item.content
      demand(!texts.some((part: Wire) => 'text' in part && isBlank(part.text)), `Blank ${item.role} message`)
    }
    const reasoning = reasonedBy.get(item.id)
    demand(
      !reasoning || items[index - 1]?.id === reasoning,
      `Item '${item.id}' was provided without its required 'reasoning' item: '${reasoning}'.`,
    )
    if (item.type !== 'reasoning') return
    demand(
      item.encrypted_content === encrypted(body.model, item),
      `The encrypted content for item ${item.id} could not be verified.`,
    )
    demand(
      reasonedBy.get(items[index + 1]?.id) === item.id,
      `Item '${item.id}' of type 'reasoning' was provided without its required following item.`,
    )
  })
}

function wireUsage({ input, output, cacheRead, cacheWrite }: Usage) {
  const prompt = input + cacheRead + cacheWrite
  return {
    input_tokens: prompt,
    output_tokens: output,
    total_tokens: prompt + output,
    input_tokens_details: { cached_tokens: cacheRead, cache_write_tokens: cacheWrite },
  }
}

function encoder({ model }: Request, serial: number, reasonedBy: Map<string, string>): Encoder {
  const output: Wire[] = []
  const response = { id: `resp_${serial}`, object: 'response', model }
  const about = (type: string, fields: object) =>
    event(`response.${type}`, { output_index: output.length - 1, ...fields })
  const close = () =>
    output.length ? about('output_item.done', { item: { ...output.at(-1), status: 'completed' } }) : ''
  /** `rest` is what only the item's done event carries. */
  const begin = (prefix: string, fields: object, rest: object) => {
    const closing = close()
    const item = { id: `${prefix}_${serial}_${output.length}`, ...fields }
    if (output.at(-1)?.type === 'reasoning') reasonedBy.set(item.id, output.at(-1).id)
    output.push({ ...item, ...rest })
    return closing + about('output_item.added', { item })
  }
  return {
    start: () => event('response.created', { response: { ...response, status: 'in_progress', output: [] } }),
    thinking(text) {
      const added = begin(
        'rs',
        { type: 'reasoning', summary: [] },
        { summary: text ? [{ type: 'summary_text', text }] : [] },
      )
      output.at(-1).encrypted_content = encrypted(model, output.at(-1))
      return added + about('reasoning_summary_text.delta', { summary_index: 0, delta: text })
    },
    text(delta) {
      const message = { type: 'message', role: 'assistant', content: [] }
      const content = [{ type: 'output_text', text: '', annotations: [] }]
      const added = output.at(-1)?.type === 'message' ? '' : begin('msg', message, { content })
      output.at(-1).content[0].text += delta
      return added + about('output_text.delta', { content_index: 0, delta })
    },
    call: ({ id, name, json }, cut) =>
      begin('fc', { type: 'function_call', call_id: id, name, arguments: '' }, { arguments: json }) +
      halves(json)
        .slice(0, cut ? 1 : 2)
        .map((delta) => about('function_call_arguments.delta', { delta }))
        .join(''),
    end(stop, usage) {
      const reason = INCOMPLETE_REASONS[stop]
      const status = reason ? 'incomplete' : 'completed'
      const final = {
        ...response,
        status,
        incomplete_details: reason ? { reason } : null,
        output,
        usage: usage && wireUsage(usage),
      }
      return close() + event(`response.${status}`, { response: final })
    },
    ping: () => COMMENT,
    error: () => event('response.failed', { response: { ...response, status: 'failed', error: SERVER_ERROR } }),
  }
}
