import type { z } from 'zod'
import { messageOf } from './errors'

type Methods<M> = {
  [N in keyof M]: { params: unknown; result: unknown; progress?: unknown }
}
type ProgressOf<Method> = Method extends { progress: infer P } ? P : never

/** The types of a table of methods that is written with schemas. */
export type MethodsOf<Table> = { [N in keyof Table]: { [Part in keyof Table[N]]: z.output<Table[N][Part]> } }

export interface CallContext<Progress> {
  signal: AbortSignal
  progress(value: Progress): void
}

export type Handlers<M extends Methods<M>> = {
  [N in keyof M]: (
    params: M[N]['params'],
    context: CallContext<ProgressOf<M[N]>>,
  ) => M[N]['result'] | Promise<M[N]['result']>
}

type Frame =
  | { type: 'call'; id: number; method: string; params: unknown }
  | { type: 'cancel'; id: number }
  | { type: 'progress' | 'result' | 'error'; id: number; value: unknown }

const OTHER_FRAMES: unknown[] = ['cancel', 'progress', 'result']

/** The schemas of what the other side sends: the outcomes of `calls` to it, and the params of its `callbacks`. */
export interface Schemas<Remote extends Methods<Remote>, Local extends Methods<Local>> {
  calls: { [N in keyof Remote]: { result: z.ZodType<Remote[N]['result']>; progress?: z.ZodType } }
  callbacks: { [N in keyof Local]: { params: z.ZodType<Local[N]['params']> } }
}

/** Far above any real frame, and well below the longest string that V8 can hold. */
const MAX_FRAME_CHARS = 128 * 2 ** 20

interface Pending {
  method: string
  resolve(value: unknown): void
  reject(error: Error): void
  progress: ((value: never) => void) | undefined
}

/**
 * Typed calls in both directions over one stream of JSON lines. Each call is one attempt with a number of its own, so
 * whatever arrives for an attempt that has ended is dropped.
 */
export class Peer<Remote extends Methods<Remote>, Local extends Methods<Local>> {
  private readonly pending = new Map<number, Pending>()
  private readonly serving = new Map<number, AbortController>()
  private handlers!: Handlers<Local>
  private nextId = 1
  private partial = ''
  private outbox = ''
  private closed: Error | undefined

  constructor(private readonly write: (text: string) => void) {}

  /** Must come before the first `receive`. It is apart from the constructor so that handlers can call back. */
  serve(handlers: Handlers<Local>): void {
    this.handlers = handlers
  }

  /** Aborting asks the other side to stop; the call still settles with its answer. */
  call<N extends keyof Remote & string>(
    method: N,
    params: Remote[N]['params'],
    { signal, progress }: Partial<CallContext<ProgressOf<Remote[N]>>> = {},
  ): Promise<Remote[N]['result']> {
    if (this.closed) return Promise.reject(this.closed)
    const id = this.nextId++
    const cancel = () => this.send({ type: 'cancel', id })
    this.send({ type: 'call', id, method, params })
    if (signal?.aborted) cancel()
    signal?.addEventListener('abort', cancel)
    return new Promise((resolve, reject) => this.pending.set(id, { method, resolve, reject, progress })).finally(() => {
      this.pending.delete(id)
      signal?.removeEventListener('abort', cancel)
    })
  }

  /** A call whose outcome does not matter. */
  notify<N extends keyof Remote & string>(method: N, params: Remote[N]['params']): void {
    this.call(method, params).catch(() => {})
  }

  /**
   * With `schemas` the other side is not trusted. Throws on a frame that is malformed or does not fit them, after which the
   * stream is of no more use.
   */
  receive(chunk: string, schemas?: Schemas<Remote, Local>): void {
    if (this.closed) return
    const lines = chunk.split('\n')
    lines[0] = this.partial + lines[0]
    if (schemas && lines.some((line) => line.length > MAX_FRAME_CHARS)) throw new Error('it is too long')
    this.partial = lines.pop() ?? ''
    for (const line of lines) {
      const frame = parseFrame(line)
      this.dispatch(schemas ? this.checked(frame, schemas) : frame)
    }
  }

  /** Fails all calls, present and future, and aborts those being served. */
  close(error: Error): void {
    this.closed = error
    for (const call of this.pending.values()) call.reject(error)
    for (const controller of this.serving.values()) controller.abort()
  }

  private checked(frame: Frame, { calls, callbacks }: Schemas<Remote, Local>): Frame {
    if (frame.type === 'call') {
      if (!Object.hasOwn(callbacks, frame.method)) throw new Error('it calls a method that does not exist')
      return { ...frame, params: parse(callbacks[frame.method as keyof Local].params, frame.params, frame.method) }
    }
    const method = this.pending.get(frame.id)?.method
    if (!method || frame.type === 'cancel' || frame.type === 'error') return frame
    return { ...frame, value: parse(calls[method as keyof Remote][frame.type], frame.value, method) }
  }

  private dispatch(frame: Frame): void {
    if (frame.type === 'call') void this.answer(frame.id, frame.method as keyof Local, frame.params)
    else if (frame.type === 'cancel') this.serving.get(frame.id)?.abort()
    else if (frame.type === 'progress') this.pending.get(frame.id)?.progress?.(frame.value as never)
    else if (frame.type === 'result') this.pending.get(frame.id)?.resolve(frame.value)
    else this.pending.get(frame.id)?.reject(new Error(frame.value as string))
  }

  private async answer(id: number, method: keyof Local, params: unknown): Promise<void> {
    const controller = new AbortController()
    this.serving.set(id, controller)
    const progress = (value: unknown) => this.send({ type: 'progress', id, value })
    try {
      if (!Object.hasOwn(this.handlers, method)) throw new Error(`There is no method ${String(method)} here.`)
      this.send({
        type: 'result',
        id,
        value: await this.handlers[method](params, {
          // Node makes a signal only when it is asked for, and most handlers never do.
          get signal() {
            return controller.signal
          },
          progress,
        }),
      })
    } catch (error) {
      this.send({ type: 'error', id, value: messageOf(error) })
    } finally {
      this.serving.delete(id)
    }
  }

  /** Frames made in one go leave in one write. */
  private send(frame: Frame): void {
    if (this.closed) return
    if (!this.outbox) void Promise.resolve().then(() => this.flush())
    this.outbox += `${JSON.stringify(frame)}\n`
  }

  private flush(): void {
    this.write(this.outbox)
    this.outbox = ''
  }
}

/** Its errors quote nothing of the line, which may hold secrets. */
function parseFrame(line: string): Frame {
  let frame: Record<string, unknown> | null
  try {
    frame = JSON.parse(line)
  } catch {
    throw new Error('it is not JSON')
  }
  const fits = (field: string) => typeof frame?.[field] === 'string'
  const { type, id } = frame ?? {}
  const isKnown = type === 'call' ? fits('method') : type === 'error' ? fits('value') : OTHER_FRAMES.includes(type)
  if (!isKnown || !Number.isSafeInteger(id)) throw new Error('it is no frame')
  return frame as Frame
}

function parse(schema: z.ZodType | undefined, value: unknown, method: string): unknown {
  const parsed = schema?.safeParse(value)
  if (parsed?.success) return parsed.data
  const issue = parsed?.error.issues[0]
  throw new Error(`${[method, ...(issue?.path ?? [])].join('.')}: ${issue?.message ?? 'it reports no progress'}`)
}
