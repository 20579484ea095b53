import { randomUUID } from 'node:crypto'
import { relative } from 'node:path'
import { callSubject } from '../../../protocol/format'
import type { Delta, ExternalAction } from '../../../protocol/host'
import type { AssistantMessage, Block, ToolCall, ToolResult } from '../../../protocol/messages'
import { oneLine } from '../../../protocol/text'
import { isWithin } from '../../../system/paths'
import { finishCall } from '../../runtime/calls'
import { append } from '../../runtime/history'
import { newStream, type Session } from '../../runtime/session'
import type { Tx } from '../../store/store'

const UNFINISHED = 'Outcome unknown: the agent never said how this call ended.'

const TOOL_NAMES: Record<string, string> = { execute: 'bash', other: 'tool' }

/**
 * Writes an external agent's turn into its run's history. A call is stored in one transaction with its result, because the
 * agent loop would take an open call for one that it has to run.
 */
export class Recorder {
  private readonly open = new Map<string, ExternalAction>()
  /** A call has begun since the last text, so the next is a new paragraph. */
  private interrupted = false
  private spoke = false

  constructor(private readonly session: Session) {}

  stream({ text = '', thinking = '' }: Delta): void {
    const { session } = this
    const before = session.streaming ?? newStream()
    const gap = this.interrupted && before.text && text ? '\n\n' : ''
    if (text) this.interrupted = false
    if (text.trim()) this.spoke = true
    session.streaming = { id: before.id, text: before.text + gap + text, thinking: before.thinking + thinking }
    session.signals.transcriptChanged(session.key)
  }

  begin(action: ExternalAction): void {
    const { key } = this.session
    this.open.set(action.id, action)
    this.interrupted = true
    const call = this.callFor(action, action.paths[0])
    const activity = oneLine(`${call.name} ${callSubject(call)}`, 160)
    this.session.writeInBackground((tx) => tx.runs.update(key, { activity }))
  }

  /** A call ends once. If we refused it, what the agent says of it afterwards is dropped. */
  end(action: ExternalAction, error?: string): void {
    if (this.open.has(action.id)) this.store(this.takeStreamed(), action, error)
  }

  /** Stores what is left of the turn. Returns whether the agent said anything in the whole turn. */
  finish(stop: AssistantMessage['stop']): boolean {
    const blocks = this.takeStreamed()
    for (const action of this.open.values()) this.store([], action, UNFINISHED)
    if (blocks.length) this.session.writeInBackground((tx) => this.append(tx, blocks, stop))
    return this.spoke
  }

  private store(before: Block[], action: ExternalAction, error: string | undefined): void {
    const { config, key } = this.session
    this.open.delete(action.id)
    const { output: text, changes, paths } = action
    // A result has room for the change to one file.
    const results: ToolResult[] =
      error === undefined && changes.length
        ? changes.map((details) => ({ text, details }))
        : [{ text: error ?? text, isError: error !== undefined }]
    const pairs = results.map((result) => ({ result, call: this.callFor(action, result.details?.path ?? paths[0]) }))
    this.session.writeInBackground((tx) => {
      this.append(tx, [...before, ...pairs.map(({ call }) => call)], 'end')
      for (const { call, result } of pairs) finishCall(tx, config, key, call, result)
    })
  }

  private callFor({ kind, title, command, input: raw }: ExternalAction, file: string | undefined): ToolCall {
    const { cwd } = this.session.run()
    const path = file && isWithin(cwd, file) ? relative(cwd, file) || '.' : file
    const input = command ? { command } : path ? { ...raw, path } : { title, ...raw }
    const redact = (_: string, value: unknown) => (typeof value === 'string' ? this.redact(value) : value)
    const name = TOOL_NAMES[kind] ?? kind
    return { type: 'call', id: randomUUID(), name, input: JSON.parse(JSON.stringify(input, redact)) }
  }

  private takeStreamed(): Block[] {
    const { streaming } = this.session
    this.session.streaming = null
    return (['thinking', 'text'] as const).flatMap((type) =>
      streaming?.[type].trim() ? { type, text: this.redact(streaming[type]) } : [],
    )
  }

  private append(tx: Tx, blocks: Block[], stop: AssistantMessage['stop']): void {
    const { key } = this.session
    const { model } = this.session.run().profile
    append(tx, key, { role: 'assistant', blocks, stop, model, api: 'acp', usage: null, costUsd: null })
  }

  private redact(text: string): string {
    return this.session.config.redact(text)
  }
}
