import { randomUUID } from 'node:crypto'
import type * as Library from '@earendil-works/pi-ai'
import type { ModelReply, ModelRequest } from '../../protocol/host'
import { nestsDeeper } from '../../protocol/limits'
import { type Block, callsOf, type ToolCall, type ToolDefinition, textOf } from '../../protocol/messages'
import { promptTokens, type Usage } from '../../protocol/models'
import { sliceWhole } from '../../protocol/text'
import { isResponsesApi } from './apis'

type Stop = ModelReply['stop']

const VALID_ID = /^[\w-]{1,64}$/
const INVALID_NOTE_LENGTH = 1000

/** Providers' own stop reasons that the library counts as errors, or does not tell apart. */
const RAW_STOPS: [Stop, string[]][] = [
  ['end', ['tool', 'tool_call', 'eos', 'eos_token']],
  ['pause', ['pause_turn']],
  ['refusal', ['refusal', 'sensitive', 'content_filter', 'incomplete.content_filter']],
  ['refusal', ['SAFETY', 'PROHIBITED_CONTENT', 'BLOCKLIST', 'SPII', 'RECITATION', 'MODEL_ARMOR']],
]

/** How the provider ended its reply, or undefined if it failed to. */
export function stopOf({ stopReason, rawStopReason = '' }: Library.AssistantMessage): Stop | undefined {
  const special = RAW_STOPS.find(([, reasons]) => reasons.includes(rawStopReason))
  if (special) return special[0]
  if (stopReason === 'length') return 'length'
  return stopReason === 'stop' || stopReason === 'toolUse' ? 'end' : undefined
}

/** Two APIs refuse in an event and not in their stop reason. */
export function isRefusalEvent(event: unknown): boolean {
  const { type, promptFeedback } = (event ?? {}) as { type?: string; promptFeedback?: { blockReason?: string } }
  return type === 'response.refusal.delta' || promptFeedback?.blockReason !== undefined
}

/** Only a reply that ended normally keeps its calls. `closed` holds those whose arguments the provider finished. */
export function toReply(
  request: ModelRequest,
  output: Library.AssistantMessage,
  stop: Stop,
  closed: Set<Library.ToolCall>,
): ModelReply {
  let taken: Set<string> | undefined
  const blocks = output.content.flatMap((block): Block | [] => {
    if (block.type !== 'toolCall') return toProse(block)
    if (stop !== 'end') return []
    taken ??= callIds(request)
    return toCall(block, request.model.api, taken, closed.has(block))
  })
  const reply: ModelReply = { blocks, stop, usage: toUsage(output.usage) }
  if (stop === 'end' && !taken && hasStrayCall(textOf(reply), request.prompt.tools)) reply.strayCall = true
  return reply
}

function toProse(block: Library.TextContent | Library.ThinkingContent): Block | [] {
  const [text, signature] =
    block.type === 'text' ? [block.text, block.textSignature] : [block.thinking, block.thinkingSignature]
  if (block.type === 'thinking' && block.redacted) return { type: 'thinking', text: '', signature, redacted: true }
  if (signature) return { type: block.type, text, signature }
  return text.trim() ? { type: block.type, text } : []
}

function callIds({ messages }: ModelRequest): Set<string> {
  return new Set(
    messages.flatMap((message) => (message.role === 'assistant' ? callsOf(message) : [])).map((call) => call.id),
  )
}

function faultIn({ arguments: input, argumentsError }: Library.ToolCall, closed: boolean): string | undefined {
  const problem = closed ? argumentsError : 'they were cut off'
  if (problem) return `The arguments are not a valid JSON object: ${sliceWhole(problem, INVALID_NOTE_LENGTH)}`
  if (!nestsDeeper(input, 100) && JSON.stringify(input).length <= 1_000_000) return undefined
  return 'The arguments can have at most 1,000,000 characters and 100 levels. Do the work in smaller calls.'
}

function toCall(block: Library.ToolCall, api: string, taken: Set<string>, closed: boolean): ToolCall {
  // The library joins the two ids of a Responses call, and spells a missing one out.
  const [given, itemId] = isResponsesApi(api)
    ? block.id.split('|').map((id) => id.replace(/^(undefined|null)$/, ''))
    : [block.id]
  const id = given && VALID_ID.test(given) && !taken.has(given) ? given : `call_${randomUUID().replaceAll('-', '')}`
  taken.add(id)
  // Even the name of an unknown tool is sent back in every later request.
  const name = (block.name || 'unnamed').replace(/[^\w-]/g, '_').slice(0, 64)
  const invalid = faultIn(block, closed)
  return {
    type: 'call',
    id,
    name,
    input: invalid ? {} : block.arguments,
    ...(invalid && { invalid }),
    ...(block.thoughtSignature && { signature: block.thoughtSignature }),
    ...(itemId && { itemId }),
  }
}

/** The library starts from zeros, and no real request has a prompt of no tokens. */
export function toUsage({ input, output, cacheRead, cacheWrite }: Library.Usage): Usage | null {
  // The library passes on whatever the server put there.
  const count = (tokens: unknown) => (Number.isFinite(Number(tokens)) ? Number(tokens) : 0)
  const usage = {
    input: count(input),
    output: count(output),
    cacheRead: count(cacheRead),
    cacheWrite: count(cacheWrite),
  }
  return promptTokens(usage) + usage.output > 0 ? usage : null
}

/** A fence that is never closed runs to the end of the text. */
const FENCED = /^[ \t>]*(`{3,}|~{3,})[\s\S]*?(?:^[ \t>]*\1[`~]*[ \t\r]*$|(?![\s\S]))/gm
const INLINE_CODE = /`[^`\n]*`/g

/** The wrappers of the common chat templates, which mark a call whatever tool they name. */
const WRAPPED =
  /<\|?(?:tool_calls?|tool_use|function_calls?)\|?>\s*(?:[{[<]|[\w-]+\s*[<({])|<(?:function=|(?:invoke|function|tool_call|tool) name=)|\[TOOL_CALLS\]/
const JSON_NAME = /"(?:name|tool|tool_name|function)"\s*:\s*"([\w-]+)"/g
const JSON_ARGUMENTS = /"(?:arguments|parameters|input|args)"\s*:\s*["{]/
const TOOL_ELEMENT = /^[ \t]*<([\w-]+)(?:>\s*[<{]| +\w+=")/gm

/** Whether the model wrote a call into its text, as weak models and servers without a tool template do. Code is only an example. */
export function hasStrayCall(text: string, tools: ToolDefinition[]): boolean {
  if (tools.length === 0) return false
  const prose = text.replace(FENCED, '').replace(INLINE_CODE, '')
  const namesTool = (pattern: RegExp) =>
    [...prose.matchAll(pattern)].some(([, name]) => tools.some((tool) => tool.name === name))
  return WRAPPED.test(prose) || namesTool(TOOL_ELEMENT) || (JSON_ARGUMENTS.test(prose) && namesTool(JSON_NAME))
}
