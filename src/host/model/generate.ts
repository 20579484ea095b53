import type { AssistantMessage, AssistantMessageEvent, ToolCall } from '@earendil-works/pi-ai'
import { messageOf, Refusal } from '../../protocol/errors'
import type { Delta, Generate, ModelFailure, ModelReply, ModelRequest } from '../../protocol/host'
import { OPENAI_MAX_TOOLS } from '../../protocol/limits'
import { promptTokens, type Usage } from '../../protocol/models'
import { plural } from '../../protocol/text'
import { accessOptions } from './access'
import { asRenewal, usageOfRenewal } from './anthropic'
import { isResponsesApi, loadApi } from './apis'
import { ChatStream } from './chat-completions'
import { Exchange } from './exchange'
import { classifyFailure, quote } from './failure'
import { toContext } from './history'
import { toLibraryModel } from './library-model'
import { isRefusalEvent, stopOf, toReply, toUsage } from './reply'
import { requestOptions } from './request-options'

export { preload } from './apis'

const ABORTED: ModelFailure = { kind: 'aborted', message: 'The request was stopped.' }

const MAX_REPLY_CHARACTERS = 4_000_000

/** The library insists on a key, and the SDKs would look for one in the environment. */
const NO_KEY = 'none'

export const generate: Generate = async (request, signal, onDelta) => {
  const exchange = new Exchange()
  const cancel = () => exchange.cancel()
  signal.addEventListener('abort', cancel)
  try {
    signal.throwIfAborted()
    return await attempt(request, exchange, signal, onDelta)
  } catch (error) {
    const message =
      error instanceof Refusal
        ? error.message
        : `The request to ${request.model.ref} could not be made${quote(messageOf(error), request.apiKey)}. Check the provider's settings.`
    return {
      blocks: [],
      stop: 'interrupted',
      usage: null,
      failure: signal.aborted ? ABORTED : { kind: 'fatal', message },
    }
  } finally {
    signal.removeEventListener('abort', cancel)
    cancel()
  }
}

async function attempt(
  request: ModelRequest,
  exchange: Exchange,
  signal: AbortSignal,
  onDelta: (delta: Delta) => void,
): Promise<ModelReply> {
  const api = await loadApi(request.model.api)
  const sent = { ...request, prompt: withinToolLimit(request) }
  const context = toContext(sent)
  const model = toLibraryModel(request.model, request.epoch.thinking, context)
  const options = requestOptions(model, request.epoch, context)
  const chat = model.api === 'openai-completions' ? new ChatStream() : undefined
  let refused = false
  const stream = api.streamSimple(model, context, {
    ...options,
    apiKey: usableKey(request.apiKey),
    fetch: request.renewsCache
      ? (url, init) => exchange.fetch(url, { ...init, body: asRenewal(String(init?.body)) })
      : exchange.fetch,
    ...accessOptions(request, model, options, exchange),
    onProviderStreamEvent: (event) => {
      refused ||= isRefusalEvent(event)
      chat?.read(event)
      return options.onProviderStreamEvent?.(event, model)
    },
  })

  let stalled = false
  const idle = setTimeout(() => {
    stalled = true
    exchange.cancel()
  }, request.idleMs)
  const closedCalls = new Set<ToolCall>()
  let length = 0
  try {
    for await (const event of stream) {
      if ('delta' in event) length += event.delta.length
      if ('delta' in event && (event.type === 'toolcall_delta' || length > MAX_REPLY_CHARACTERS))
        onDelta({ unseenBytes: Buffer.byteLength(event.delta) })
      if ('partial' in event && length > MAX_REPLY_CHARACTERS) {
        const message = `${request.model.ref} sent a reply of more than ${plural(MAX_REPLY_CHARACTERS, 'character')}.`
        return discarded(event.partial, { kind: 'fatal', message })
      }
      if (isProgress(event)) idle.refresh()
      if (event.type === 'start') onDelta({})
      else if (event.type === 'text_delta' && event.delta) onDelta({ text: event.delta })
      else if (event.type === 'thinking_delta' && event.delta) onDelta({ thinking: event.delta })
      else if (event.type === 'toolcall_end') closedCalls.add(event.toolCall)
    }
  } finally {
    clearTimeout(idle)
  }

  const output = await stream.result()
  if (exchange.oversized) {
    const message = `${request.model.provider} sent a response far too large for a reply. Check its address.`
    return discarded(output, { kind: 'fatal', message })
  }
  // The library reads only streams, so it has made nothing of this answer.
  if (request.renewsCache && exchange.response?.statusCode === 200)
    return { blocks: [], stop: 'end', usage: usageOfRenewal(exchange.tail) }
  chat?.finish(output)
  // Some servers send no stop reason, and then only a clean end of the body shows that the reply is whole.
  const whole = output.rawStopReason || (chat ? /^data: ?\[DONE]/m.test(exchange.tail) : !exchange.error)
  const stop = refused ? 'refusal' : whole && stopOf(output)
  if (stop && !signal.aborted) {
    const reply = toReply(request, output, stop, closedCalls)
    const failure = chat?.fromOllama && cutPrompt(sent, reply.usage)
    return failure ? discarded(output, failure) : reply
  }
  const partial = toReply(request, output, 'interrupted', closedCalls)
  if (signal.aborted) return { ...partial, failure: ABORTED }
  return { ...partial, failure: stalled ? stall(request) : classifyFailure(request, exchange, output) }
}

/** A reply that is of no use, and still has to be paid for. */
function discarded({ usage }: AssistantMessage, failure: ModelFailure): ModelReply {
  return { blocks: [], stop: 'interrupted', usage: toUsage(usage), failure }
}

/** Pings never become events. Blank deltas do, and a stuck model can send them for ever. */
function isProgress(event: AssistantMessageEvent): boolean {
  if ('delta' in event) return /\S/.test(event.delta)
  return event.type === 'start' || event.type === 'toolcall_start' || event.type === 'thinking_end'
}

function stall({ model, idleMs }: ModelRequest): ModelFailure {
  const time = plural(idleMs / 1000, 'second')
  return { kind: 'transient', message: `${model.provider} stalled: its reply made no progress for ${time}. Try again.` }
}

function usableKey(apiKey: string): string {
  // Given a subscription's token, the library would pose as the vendor's own client.
  if (apiKey.includes('sk-ant-oat'))
    throw new Refusal('That is a Claude subscription token. Enter an API key in Settings.')
  return apiKey.trim() || NO_KEY
}

/**
 * Ollama drops the start of a prompt that is too long, and answers anyway. Only its count shows that: a word takes at
 * least one token. Replies and schemas are not counted here, since templates leave parts of them out.
 */
function cutPrompt({ model, prompt, messages }: ModelRequest, usage: Usage | null): ModelFailure | undefined {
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

const MAX_NAMED = 100

/**
 * OpenAI's APIs refuse a whole request for too many tools, so the last MCP tools are left out and named. The result
 * depends only on the epoch's prompt and model, which keeps the prefix the same from one request to the next.
 */
function withinToolLimit({ model, prompt }: ModelRequest): ModelRequest['prompt'] {
  const excess = prompt.tools.length - OPENAI_MAX_TOOLS
  if (excess <= 0 || !(model.api === 'openai-completions' || isResponsesApi(model.api))) return prompt
  const leftOut = prompt.tools.filter(({ name }) => name.startsWith('mcp__')).slice(-excess)
  const names = leftOut.slice(0, MAX_NAMED).map(({ name }) => name)
  const more = leftOut.length > names.length ? ` and ${leftOut.length - names.length} more` : ''
  const note =
    `This API takes at most ${OPENAI_MAX_TOOLS} tools, so these are left out: ${names.join(', ')}${more}. ` +
    'If the task needs one, say so: an agent with a shorter "tools" list can have it.'
  return {
    ...prompt,
    system: `${prompt.system}\n\n${note}`,
    tools: prompt.tools.filter((tool) => !leftOut.includes(tool)),
  }
}
