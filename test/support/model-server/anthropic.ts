import { demand, demandUserLast, isBlank } from './rules'
import type { Block, Dialect, Encoder, Message, Options, Request, Usage, Wire } from './types'
import { event, halves, sign, textOf } from './wire'

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
}

const STOP_REASONS = {
  done: 'end_turn',
  calls: 'tool_use',
  length: 'max_tokens',
  refusal: 'refusal',
  pause: 'pause_turn',
  malformed: 'schema_enforcement_failed',
}

const blocksOf = (content: Wire): Wire[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? [])
const unmarked = ({ cache_control: _, ...block }: Wire) => block
const isThinking = (block: Wire) => block.type === 'thinking' || block.type === 'redacted_thinking'

export function anthropic(options: Options): Dialect {
  // A paused turn is the one assistant message that may come last.
  const paused = new Set<string | undefined>()
  return {
    api: 'anthropic-messages',
    path: /^\/v1\/messages(\?|$)/,
    basePath: '',
    key: (headers) => headers['x-api-key'],
    read: (body) => ({
      model: body.model,
      system: textOf(body.system),
      tools: (body.tools ?? []).map((tool: Wire) => ({ name: tool.name, schema: tool.input_schema })),
      messages: body.messages.flatMap(readMessage),
      blocks: cacheBlocks(body),
    }),
    check(body, prompt) {
      if (body.max_tokens === 0) demand(!body.stream && body.thinking?.type !== 'enabled', 'max_tokens: 0 is refused')
      else demand(body.stream === true && body.max_tokens >= 1, 'This server only streams, and needs max_tokens')
      if (!paused.has(prompt.messages.at(-1)?.text)) demandUserLast(prompt)
      checkMessages(body)
      checkBreakpoints(body)
      checkThinkingSettings(body, options)
      checkSignatures(body)
    },
    errorBody: ({ status, message, code }) => ({
      type: 'error',
      error: { type: ERROR_TYPES[status] ?? 'api_error', message, details: code && { error_code: code } },
    }),
    overflow: (tokens, limit) => ({ status: 400, message: `prompt is too long: ${tokens} tokens > ${limit} maximum` }),
    reported: (usage, at) => (at === 'start' ? { ...usage, output: 0 } : usage),
    encoder: (request, serial) => encoder(request, serial, paused),
  }
}

function readMessage({ role, content }: Wire): Message[] {
  if (role === 'system') return []
  const blocks = blocksOf(content)
  if (role === 'assistant') {
    const calls = blocks
      .filter((block) => block.type === 'tool_use')
      .map(({ id, name, input }) => ({ id, name, input }))
    return [{ role, text: textOf(blocks), calls }]
  }
  return blocks.map((block) =>
    block.type === 'tool_result'
      ? { role: 'tool', text: textOf(block.content), callId: block.tool_use_id, isError: block.is_error }
      : { role: 'user', text: block.text ?? '' },
  )
}

function cacheBlocks(body: Wire): Block[] {
  const toBlock = (block: Wire, scope = '') => ({
    json: scope + JSON.stringify(unmarked(block)),
    breakpoint: Boolean(block.cache_control),
  })
  const settings = JSON.stringify([body.thinking, body.output_config, body.tool_choice])
  const blocks = [
    ...[...(body.tools ?? []), ...blocksOf(body.system)].map((block) => toBlock(block)),
    { json: settings, breakpoint: false },
    ...body.messages.flatMap(({ role, content }: Wire) => blocksOf(content).map((block) => toBlock(block, role))),
  ]
  if (body.cache_control) blocks.at(-1).breakpoint = true
  return blocks
}

function checkMessages(body: Wire) {
  const demandText = (blocks: Wire[]) =>
    demand(
      blocks.every((block) => block.type !== 'text' || !isBlank(block.text)),
      'text content blocks must contain non-whitespace text',
    )
  demandText(blocksOf(body.system))
  let previous = 'assistant'
  for (const { role, content } of body.messages) {
    const blocks = blocksOf(content)
    demand(role !== 'system' || previous === 'user', 'A system message must follow a user message')
    demand(role !== previous, 'roles must alternate between "user" and "assistant", starting with "user"')
    demand(role === 'system' || blocks.length > 0, 'all messages must have non-empty content')
    previous = role
    demandText(blocks)
    for (const block of blocks) {
      if (block.type === 'tool_use') demand(block.input?.constructor === Object, 'tool_use.input should be an object')
      if (block.type !== 'tool_result') continue
      if (Array.isArray(block.content)) demandText(block.content)
      demand(!block.is_error || block.content?.length, 'content cannot be empty if `is_error` is true')
    }
  }
}

function checkBreakpoints(body: Wire) {
  const content = body.messages.flatMap((message: Wire) => blocksOf(message.content))
  const marked = [...(body.tools ?? []), ...blocksOf(body.system), ...content, body].filter(
    (block) => block.cache_control,
  )
  demand(marked.length <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${marked.length}.`)
  demand(!marked.some(isThinking), 'A thinking block cannot carry cache_control')
  const long = marked.map((block) => block.cache_control.ttl === '1h')
  demand(
    !long.includes(false) || long.lastIndexOf(true) < long.indexOf(false),
    'A 1h entry must not come after a 5m one',
  )
}

function checkThinkingSettings({ model, thinking, max_tokens, temperature, top_p }: Wire, options: Options) {
  demand(temperature === undefined || top_p === undefined, '`temperature` and `top_p` cannot both be specified')
  if (!thinking || thinking.type === 'disabled') return
  demand((temperature ?? 1) === 1 && (top_p ?? 1) >= 0.95, 'Sampling cannot be changed when thinking is enabled')
  if (thinking.type !== 'enabled') return
  demand(!options.adaptiveThinking?.includes(model), '"thinking.type.enabled" is not supported for this model')
  const budget = thinking.budget_tokens
  demand(budget >= 1024 && budget < max_tokens, 'budget_tokens must be at least 1024 and less than max_tokens')
}

/** Element `n` is the digest of all that comes before message `n`. */
function prefixDigests(body: Wire): string[] {
  const tools = (body.tools ?? []).map((tool: Wire) => sign(unmarked(tool))).sort()
  const digests = [sign(tools, blocksOf(body.system).map(unmarked))]
  for (const { role, content } of body.messages)
    digests.push(sign(digests.at(-1), role, blocksOf(content).map(unmarked)))
  return digests
}

const signature = (model: string, prefix: string | undefined, text: string) => `claude:${model}:${sign(prefix, text)}`

function checkSignatures(body: Wire) {
  if (body.thinking?.block_binding?.prefix_mismatch_behavior === 'drop_block') return
  let digests: string[] | undefined
  body.messages.forEach((message: Wire, index: number) => {
    const blocks = blocksOf(message.content)
    blocks.forEach((block, position) => {
      if (!isThinking(block)) return
      demand(position === 0 || isThinking(blocks[position - 1]), 'Thinking blocks must lead the message')
      const given = block.signature ?? block.data
      // Another Claude model's block is unreadable to this one, and is dropped without an error.
      if (given?.startsWith('claude:') && !given.startsWith(`claude:${body.model}:`)) return
      digests ??= prefixDigests(body)
      demand(
        given === signature(body.model, digests[index], block.thinking ?? ''),
        `messages.${index}.content.${position}: Invalid \`signature\` in \`thinking\` block`,
      )
    })
  })
}

const wireUsage = (usage: Usage | null) =>
  usage
    ? {
        input_tokens: usage.input,
        output_tokens: usage.output,
        cache_read_input_tokens: usage.cacheRead,
        cache_creation_input_tokens: usage.cacheWrite,
      }
    : undefined

function encoder({ body, model }: Request, serial: number, paused: Set<string | undefined>): Encoder {
  let index = -1
  let open: string | undefined
  let said = ''
  const close = () => (open ? event('content_block_stop', { index }) : '')
  const begin = (block: Wire) => {
    const closing = close()
    open = block.type
    return closing + event('content_block_start', { index: ++index, content_block: block })
  }
  const delta = (type: string, fields: object) => event('content_block_delta', { index, delta: { type, ...fields } })
  return {
    start: (usage) =>
      event('message_start', {
        message: {
          id: `msg_${serial}`,
          type: 'message',
          role: 'assistant',
          model,
          content: [],
          usage: wireUsage(usage),
        },
      }),
    thinking(text, redacted) {
      const signed = signature(model, prefixDigests(body).at(-1), text)
      if (redacted) return begin({ type: 'redacted_thinking', data: signed })
      return (
        begin({ type: 'thinking', thinking: '', signature: '' }) +
        delta('thinking_delta', { thinking: text }) +
        delta('signature_delta', { signature: signed })
      )
    },
    text(text) {
      said += text
      return (open === 'text' ? '' : begin({ type: 'text', text: '' })) + delta('text_delta', { text })
    },
    call: ({ id, name, json }, cut) =>
      begin({ type: 'tool_use', id, name, input: {} }) +
      halves(json)
        .slice(0, cut ? 1 : 2)
        .map((partial_json) => delta('input_json_delta', { partial_json }))
        .join(''),
    end(stop, usage) {
      if (stop === 'pause') paused.add(said)
      const final = { delta: { stop_reason: STOP_REASONS[stop], stop_sequence: null }, usage: wireUsage(usage) }
      return close() + event('message_delta', final) + event('message_stop')
    },
    ping: () => event('ping'),
    error: () => event('error', { error: { type: 'overloaded_error', message: 'Overloaded' } }),
  }
}
