import type { IncomingHttpHeaders } from 'node:http'

export type Api = 'anthropic-messages' | 'openai-completions' | 'openai-responses' | 'google-generative-ai'

/** JSON as a client sent it, unchecked until a rule looks at it. */
export type Wire = ReturnType<typeof JSON.parse>

/** `input` leaves out cache reads and writes, whichever way the API counts them. */
export interface Usage {
  input: number
  output: number
  cacheRead: number
  cacheWrite: number
}

export interface Message {
  role: 'user' | 'assistant' | 'tool'
  text: string
  calls?: { id: string; name: string; input: Wire }[]
  callId?: string
  name?: string
  /** Always false on the OpenAI APIs, which have no such flag. */
  isError?: boolean
}

/** A model request, in one shape for all four APIs. */
export interface Request {
  api: Api
  model: string
  body: Wire
  raw: string
  headers: IncomingHttpHeaders
  system: string
  tools: string[]
  /** Adjacent user messages are joined into one. */
  messages: Message[]
  /** The user's text before any assistant turn. */
  first: string
  /** All text and results after the last assistant turn. */
  last: string
  /** The text of every message and result, without the system prompt or the inputs of calls. */
  text: string
  /** Assistant messages so far. */
  turn: number
  /** Results after the last assistant turn. */
  results: { name: string; text: string; isError: boolean }[]
  /** What has been reported back so far. */
  usage: Usage | null
  /** The client hung up or the reply ended. */
  closed: Promise<void>
}

export interface Call {
  name: string
  input?: unknown
  /** Null sends no id. */
  id?: string | null
  /** Sent in place of `input`, valid JSON or not. */
  rawInput?: string
}

export type Stop = 'length' | 'refusal' | 'pause' | 'malformed'

export interface Answer {
  /** Each element is one delta; an async iterable holds the stream open between them. */
  text?: string | string[] | AsyncIterable<string>
  thinking?: string
  redactedThinking?: string | boolean
  calls?: Call[]
  stop?: Stop
  /** Replaces the simulated counts; null reports none. */
  usage?: Partial<Usage> | null
  /** Writes the bytes in chunks of this size, cutting UTF-8 and events anywhere. */
  split?: number
  /** `hang` sends no headers. The others strike after the text; `cut` and `cut-arguments` after the calls begin. */
  fault?: 'hang' | 'silence' | 'pings' | 'blank-deltas' | 'cut' | 'cut-arguments' | 'reset' | 'error-event'
}

export interface HttpError {
  status: number
  message?: string
  code?: string
  headers?: Record<string, string>
}

export type Reply = string | Answer | HttpError
export type Script = (request: Request) => Reply | Promise<Reply>

export interface Options {
  /** Answers the requests for titles. Without it they fail. */
  title?: Script
  /** Longer prompts get the API's overflow error. One number for all models, or one for each. */
  contextWindow?: number | Record<string, number>
  /** Like a local server: any key or none is accepted, and `provider()` has no `apiKey`. */
  keyless?: boolean
  /** Anthropic models that refuse budget-style thinking. */
  adaptiveThinking?: string[]
}

/** One unit of the prompt as the cache sees it. */
export interface Block {
  json: string
  breakpoint?: boolean
}

export interface Prompt {
  model: string
  system: string
  tools: { name: string; schema: Wire }[]
  messages: Message[]
  blocks: Block[]
}

/** Turns one reply into an API's events. Each method returns the bytes to send. */
export interface Encoder {
  start(usage: Usage | null): string
  thinking(text: string, redacted: boolean): string
  text(delta: string): string
  /** With `cut`, stops halfway through the arguments. */
  call(call: { id: string | undefined; name: string; json: string }, cut: boolean): string
  end(stop: Stop | 'calls' | 'done', usage: Usage | null): string
  ping(): string
  error(): string
}

/** All that differs between the APIs. Made once for each server, so it may remember what it sent. */
export interface Dialect {
  api: Api
  path: RegExp
  basePath: string
  key(headers: IncomingHttpHeaders): unknown
  read(body: Wire, url: string): Prompt
  /** Throws for a broken rule of this API alone. */
  check(body: Wire, prompt: Prompt): void
  errorBody(error: HttpError & { message: string }): unknown
  overflow(tokens: number, limit: number): HttpError
  /** The part of `usage` that the client has been told at the start or by the end of a stream. */
  reported(usage: Usage, at: 'start' | 'end', body: Wire): Usage | null
  encoder(request: Request, serial: number): Encoder
}
