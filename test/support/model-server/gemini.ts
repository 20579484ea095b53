import { demand, demandUserLast, isBlank } from './rules'
import type { Dialect, Encoder, Message, Request, Usage, Wire } from './types'
import { COMMENT, data, halves, sign, textOf, toBlock } from './wire'

const STATUSES: Record<number, string> = {
  400: 'INVALID_ARGUMENT',
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
}

const FINISH_REASONS = {
  done: 'STOP',
  calls: 'STOP',
  length: 'MAX_TOKENS',
  refusal: 'SAFETY',
  pause: 'STOP',
  malformed: 'MALFORMED_FUNCTION_CALL',
}

const PATH = /^\/v1(?:beta)?\/models\/([^:]+):streamGenerateContent\?alt=sse/
const FOREIGN_CALL_SIGNATURE = 'skip_thought_signature_validator'

const partsWith = (field: string, content: Wire): Wire[] => content?.parts.filter((part: Wire) => part[field]) ?? []
const signCall = (model: string, { args }: Wire) => sign(model, args)

const errorBody: Dialect['errorBody'] = ({ status, message, code }) => ({
  error: { code: status, message, status: STATUSES[status] ?? 'INTERNAL', details: code && [{ reason: code }] },
})

export function gemini(): Dialect {
  return {
    api: 'google-generative-ai',
    path: PATH,
    basePath: '/v1beta',
    key: (headers) => headers['x-goog-api-key'],
    read({ contents, systemInstruction, tools = [] }, url) {
      const declared = tools.flatMap((tool: Wire) => tool.functionDeclarations ?? [])
      return {
        model: PATH.exec(url)?.[1] ?? '',
        system: textOf(systemInstruction?.parts),
        tools: declared.map((tool: Wire) => ({
          name: tool.name,
          schema: tool.parametersJsonSchema ?? tool.parameters,
        })),
        messages: contents.flatMap(readContent),
        blocks: [...declared, systemInstruction ?? '', ...contents.flatMap((content: Wire) => content.parts)].map(
          toBlock,
        ),
      }
    },
    check({ contents }, prompt) {
      demandUserLast(prompt)
      const turnStart = contents.findLastIndex(
        (content: Wire) => content.role === 'user' && partsWith('functionResponse', content).length === 0,
      )
      contents.forEach((content: Wire, index: number) => {
        const blank = (part: Wire) => 'text' in part && isBlank(part.text) && !part.thoughtSignature
        demand(content.parts.length > 0 && !content.parts.some(blank), 'contents.parts must not be empty or blank')
        const calls = partsWith('functionCall', content)
        if (calls.length === 0) return
        const called = calls.map((part) => part.functionCall.name)
        const answered = partsWith('functionResponse', contents[index + 1]).map((part) => part.functionResponse.name)
        demand(String(called) === String(answered), 'The function response parts must equal the function call parts')
        if (index > turnStart) checkSignature(prompt.model, calls[0])
      })
    },
    errorBody,
    overflow: (tokens, limit) => ({
      status: 400,
      message: `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${limit}).`,
    }),
    reported: (usage, at) => (at === 'end' ? { ...usage, input: usage.input + usage.cacheWrite, cacheWrite: 0 } : null),
    encoder,
  }
}

/** Ids are optional in this API: without them, calls and responses pair by position. */
function readContent(content: Wire, index: number): Message[] {
  if (content.role === 'model') {
    const calls = partsWith('functionCall', content).map(({ functionCall: { id, name, args } }, position) => ({
      id: id ?? `at_${index}_${position}`,
      name,
      input: args,
    }))
    return [{ role: 'assistant', text: textOf(content.parts), calls }]
  }
  return content.parts.map(({ text = '', functionResponse }: Wire, position: number): Message => {
    if (!functionResponse) return { role: 'user', text }
    const { id = `at_${index - 1}_${position}`, response } = functionResponse
    return { role: 'tool', callId: id, text: response.error ?? response.output ?? '', isError: 'error' in response }
  })
}

function checkSignature(model: string, { functionCall, thoughtSignature }: Wire) {
  demand(thoughtSignature, 'Function call is missing a thought_signature in functionCall parts.')
  demand(
    [FOREIGN_CALL_SIGNATURE, signCall(model, functionCall)].includes(thoughtSignature),
    'Corrupted thought signature.',
  )
}

const wireUsage = ({ input, output, cacheRead }: Usage) => ({
  promptTokenCount: input + cacheRead,
  cachedContentTokenCount: cacheRead,
  candidatesTokenCount: output,
  totalTokenCount: input + cacheRead + output,
})

function encoder({ model }: Request, serial: number): Encoder {
  let calls = 0
  let thought = false
  let malformed = false
  const chunk = (parts: object[], finishReason?: string, usageMetadata?: object) =>
    data({ candidates: [{ content: { role: 'model', parts }, finishReason }], usageMetadata, responseId: `r${serial}` })
  return {
    start: () => '',
    thinking(text) {
      thought = true
      return text ? chunk([{ text, thought }]) : ''
    },
    text: (text) => chunk([{ text }]),
    call({ id, name, json }, cut) {
      try {
        const functionCall = { id, name, args: JSON.parse(json) }
        const whole = chunk([
          { functionCall, thoughtSignature: calls++ === 0 ? signCall(model, functionCall) : undefined },
        ])
        return cut ? halves(whole)[0] : whole
      } catch {
        // Arguments travel as an object, so broken ones can only show in the finish reason.
        malformed = true
        return ''
      }
    },
    end: (stop, usage) =>
      chunk(
        thought && calls === 0 ? [{ text: '', thoughtSignature: sign(model, serial) }] : [],
        FINISH_REASONS[malformed && stop === 'calls' ? 'malformed' : stop],
        usage ? wireUsage(usage) : undefined,
      ),
    ping: () => COMMENT,
    error: () => data(errorBody({ status: 503, message: 'The model is overloaded. Please try again later.' })),
  }
}
