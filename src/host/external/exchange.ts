import type {
  PermissionOptionKind,
  RequestPermissionOutcome,
  RequestPermissionRequest,
  SessionUpdate,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk'
import type { ExternalEvent } from '../../protocol/host'
import { merged, textIn, toAction } from './actions'

const CANCELLED: RequestPermissionOutcome = { outcome: 'cancelled' }
/** A build or a test run says nothing for far longer than a model does. */
const PATIENCE_WITH_CALLS = 6

let asks = 0

const isOver = ({ status }: ToolCallUpdate) => status === 'completed' || status === 'failed'

/** One prompt under way: turns what the agent sends into events for the engine, and notices when nothing comes. */
export class Exchange {
  private readonly calls = new Map<string, ToolCallUpdate>()
  private readonly asking = new Map<number, (allowed?: boolean) => void>()
  private watchdog: NodeJS.Timeout | undefined
  private closed = false

  constructor(
    private readonly place: { cwd: string; idleMs: number },
    private readonly emit: (event: ExternalEvent) => void,
    private readonly onSilence: (ms: number) => void,
  ) {
    this.watch()
  }

  update(update: SessionUpdate): void {
    const kind = update.sessionUpdate
    if (kind === 'agent_message_chunk') this.emit({ type: 'delta', text: textIn(update.content) })
    else if (kind === 'agent_thought_chunk') this.emit({ type: 'delta', thinking: textIn(update.content) })
    else if (kind === 'tool_call' || kind === 'tool_call_update') this.track(update, kind === 'tool_call')
    this.watch()
  }

  /** Only ever picks a choice that holds for this once: what is allowed from now on is for our own grants to say. */
  async ask({ toolCall, options }: RequestPermissionRequest, signal: AbortSignal): Promise<RequestPermissionOutcome> {
    if (this.closed) return CANCELLED
    const ask = ++asks
    const { promise, resolve } = Promise.withResolvers<boolean | undefined>()
    this.asking.set(ask, resolve)
    signal.addEventListener('abort', () => resolve(undefined))
    this.emit({ type: 'asks', ask, action: toAction(this.track(toolCall, true), this.place.cwd) })
    this.watch()
    const allowed = await promise
    this.asking.delete(ask)
    this.watch()
    if (allowed === undefined) {
      this.emit({ type: 'withdrawn', ask })
      return CANCELLED
    }
    const wanted: PermissionOptionKind = allowed ? 'allow_once' : 'reject_once'
    const option = options.find(({ kind }) => kind === wanted)
    return option ? { outcome: 'selected', optionId: option.optionId } : CANCELLED
  }

  answer(ask: number, allowed: boolean): void {
    this.asking.get(ask)?.(allowed)
  }

  /** Answers the open requests, and any that follow, as cancelled. */
  close(): void {
    this.closed = true
    clearTimeout(this.watchdog)
    for (const settle of this.asking.values()) settle()
  }

  /** With `mayBegin`, an id whose call is over names a new call. */
  private track(update: ToolCallUpdate, mayBegin: boolean): ToolCallUpdate {
    const earlier = this.calls.get(update.toolCallId)
    if (earlier && isOver(earlier) && !mayBegin) return earlier
    const known = earlier && !isOver(earlier) ? earlier : undefined
    const call = merged(known, update)
    this.calls.set(call.toolCallId, call)
    const tell = (type: 'began' | 'completed' | 'failed') => this.emit({ type, action: toAction(call, this.place.cwd) })
    if (!known) tell('began')
    if (call.status === 'completed' || call.status === 'failed') tell(call.status)
    return call
  }

  private watch(): void {
    clearTimeout(this.watchdog)
    if (this.closed || this.asking.size) return
    const ms = this.place.idleMs * ([...this.calls.values()].every(isOver) ? 1 : PATIENCE_WITH_CALLS)
    this.watchdog = setTimeout(() => this.onSilence(ms), ms)
  }
}
