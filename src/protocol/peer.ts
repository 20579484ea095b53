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

interface Pending {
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
    return new Promise((resolve, reject) => this.pending.set(id, { resolve, reject, progress })).finally(() => {
      this.pending.delete(id)
      signal?.removeEventListener('abort', cancel)
    })
  }

  /** A call whose outcome does not matter. */
  notify<N extends keyof Remote & string>(method: N, params: Remote[N]['params']): void {
    this.call(method, params).catch(() => {})
  }

  receive(chunk: string): void {
    const lines = chunk.split('\n')
    lines[0] = this.partial + lines[0]
    this.partial = lines.pop() ?? ''
    for (const line of lines) this.dispatch(JSON.parse(line))
  }

  /** Fails all calls, present and future, and aborts those being served. */
  close(error: Error): void {
    this.closed = error
    for (const call of this.pending.values()) call.reject(error)
    for (const controller of this.serving.values()) controller.abort()
  }

  private dispatch(frame: Frame): void {
    if (frame.type === 'call') void this.answer(frame.id, frame.method as keyof Local, frame.params)
    else if (frame.type === 'cancel') this.serving.get(frame.id)?.abort()
    else if (frame.type === 'progress') this.pending.get(frame.id)?.progress?.(frame.value as never)
    else if (frame.type === 'result') this.pending.get(frame.id)?.resolve(frame.value)
    else this.pending.get(frame.id)?.reject(new Error(String(frame.value)))
  }

  private async answer(id: number, method: keyof Local, params: unknown): Promise<void> {
    const controller = new AbortController()
    this.serving.set(id, controller)
    const progress = (value: unknown) => this.send({ type: 'progress', id, value })
    try {
      this.send({
        type: 'result',
        id,
        value: await this.handlers[method](params, {
          signal: controller.signal,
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
