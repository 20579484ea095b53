import { resolve } from 'node:path'
import type { SessionUpdate, ToolCallStatus } from '@agentclientprotocol/sdk'
import type { Client } from '../../protocol/api'
import type { RunView } from '../../protocol/api/run-view'
import { callSubject } from '../../protocol/format'
import type { RunKey } from '../../protocol/ids'
import type { AssistantMessage, ResultMessage, ToolCall } from '../../protocol/messages'
import { isLive } from '../../protocol/runs'
import { stripEscapes } from '../../protocol/text'
import { diffContent, kindOf, textContent } from './content'

const CHUNKS = { thinking: 'agent_thought_chunk', text: 'agent_message_chunk' } as const
const STREAMS = ['thinking', 'text'] as const

/** Tells an editor, once each, what a conversation says and does, and how the runs that work for it are getting on. */
export class Feed {
  /** How the latest reply ended. */
  stop: AssistantMessage['stop'] | undefined
  private head = 0
  /** What has been sent of the reply that is streaming. */
  private sent = { thinking: '', text: '' }
  /** The editor joins chunks, so a reply that follows another needs a break before it. */
  private midText = false
  private readonly outputs = new Map<string, string>()
  private readonly shown = new Map<RunKey, { live: boolean; text: string }>()

  constructor(
    private readonly client: Client,
    private readonly conversation: Pick<RunView, 'key' | 'cwd'>,
    private readonly send: (update: SessionUpdate) => void,
  ) {}

  /** A `replay` includes the person's messages, which the editor otherwise has already. */
  async readTranscript(replay = false): Promise<void> {
    const { messages, streaming, output } = await this.client.call('transcript', {
      run: this.conversation.key,
      after: this.head,
    })
    for (const { id, message } of messages) {
      this.head = id
      if (message.role === 'assistant') this.reply(message)
      else if (message.role === 'result') this.result(message)
      else if (message.role === 'user' && message.source === 'person') {
        this.midText = false
        const text = message.shown ?? message.text
        if (replay) this.send({ sessionUpdate: 'user_message_chunk', content: { type: 'text', text } })
      }
    }
    // For a moment, a reply that was just stored still shows as streaming.
    if (streaming && !messages.some(({ message }) => message.role === 'assistant'))
      for (const stream of STREAMS) this.extend(stream, streaming[stream])
    for (const [toolCallId, text] of Object.entries(output)) {
      if (this.outputs.get(toolCallId) === text) continue
      this.outputs.set(toolCallId, text)
      this.send({ sessionUpdate: 'tool_call_update', toolCallId, content: [textContent(stripEscapes(text))] })
    }
  }

  /** Each stretch of a run's work is a tool call of its own. */
  showRuns(runs: RunView[]): void {
    for (const run of runs) {
      const before = this.shown.get(run.key)
      const live = isLive(run)
      const text = [run.status, run.reason ?? run.activity].filter(Boolean).join(': ')
      if (run.key === this.conversation.key || before?.text === text) continue
      this.shown.set(run.key, { live, text })
      const toolCallId = `${run.key}#${run.messageId}`
      const progress = { toolCallId, status: statusOf(run), content: [textContent(text)] }
      if (before?.live) this.send({ sessionUpdate: 'tool_call_update', ...progress })
      else this.call({ ...progress, title: `${run.parent ? 'Subagent' : 'Fork'} ${run.label}`, kind: 'other' })
    }
  }

  /** Words of the app's own, as a paragraph. */
  say(text: string): void {
    this.extend('text', text)
    this.sent = { thinking: '', text: '' }
  }

  private reply({ blocks, stop }: AssistantMessage): void {
    this.stop = stop
    for (const stream of STREAMS)
      this.extend(stream, blocks.map((block) => (block.type === stream ? block.text : '')).join(''))
    this.sent = { thinking: '', text: '' }
    for (const block of blocks) if (block.type === 'call') this.toolCall(block)
  }

  private extend(stream: keyof typeof CHUNKS, whole: string): void {
    const sent = this.sent[stream]
    if (sent.startsWith(whole)) return
    // A request that is tried again starts its reply anew.
    const goesOn = sent !== '' && whole.startsWith(sent)
    const text = goesOn ? whole.slice(sent.length) : `${this.midText && stream === 'text' ? '\n\n' : ''}${whole}`
    this.sent[stream] = whole
    this.midText = stream === 'text'
    this.send({ sessionUpdate: CHUNKS[stream], content: { type: 'text', text } })
  }

  private toolCall(call: ToolCall): void {
    const { id, name, input } = call
    const locations = typeof input.path === 'string' ? [{ path: resolve(this.conversation.cwd, input.path) }] : []
    const title = `${name} ${callSubject(call)}`
    this.call({ toolCallId: id, title, kind: kindOf(name), status: 'in_progress', rawInput: input, locations })
  }

  private call(call: Omit<Extract<SessionUpdate, { sessionUpdate: 'tool_call' }>, 'sessionUpdate'>): void {
    this.midText = false
    this.send({ sessionUpdate: 'tool_call', ...call })
  }

  private result({ callId, text, isError, details }: ResultMessage): void {
    const content = [details?.diff && details.path ? diffContent(details.path, details.diff) : textContent(text)]
    this.outputs.delete(callId)
    this.send({
      sessionUpdate: 'tool_call_update',
      toolCallId: callId,
      status: isError ? 'failed' : 'completed',
      content,
    })
  }
}

function statusOf(run: RunView): ToolCallStatus {
  if (isLive(run)) return run.status === 'queued' ? 'pending' : 'in_progress'
  return run.status === 'completed' ? 'completed' : 'failed'
}
