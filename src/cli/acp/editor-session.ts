import {
  type AgentContext,
  type ContentBlock,
  RequestError,
  type SessionModeState,
  type SessionUpdate,
  type StopReason,
} from '@agentclientprotocol/sdk'
import type { ApiInput, Client } from '../../protocol/api'
import type { TreeView } from '../../protocol/api/views'
import { Refusal } from '../../protocol/errors'
import { follow } from '../../protocol/follow'
import { type RunKey, treeOf } from '../../protocol/ids'
import { MODE_TEXTS, MODES, type Mode } from '../../protocol/permissions'
import { Approvals } from './approvals'
import { toMessage } from './content'
import { Feed } from './feed'
import type { SessionIds } from './session-ids'
import {
  answerQuestion,
  availableCommands,
  describeTextRequest,
  type Limits,
  parseBudgetCommand,
} from './text-requests'

interface Setting {
  engine: Client
  editor: AgentContext
  id: string
  project: string
  ids: SessionIds
  hungUp: AbortSignal
}

interface Conversation {
  key: RunKey
  feed: Feed
  /** The revision of its tree that the editor has been told of. */
  rev: number
}

/** An editor's session: a conversation, once it has had its first prompt. */
export class EditorSession {
  private conversation: Conversation | undefined
  /** What the editor chose before there was a conversation. */
  private mode: Mode | undefined
  private limits: Limits = {}
  private turn: AbortController | undefined

  constructor(private readonly setting: Setting) {}

  /** Replays the `earlier` conversation, if there is one. */
  async open(earlier?: RunKey): Promise<SessionModeState> {
    const { engine, project } = this.setting
    const currentModeId = earlier
      ? await this.replay(earlier)
      : (await engine.call('settings', { project })).settings.mode
    const commands = await availableCommands(engine, project)
    // An editor drops updates for a session that it has not been told of yet.
    setImmediate(() => this.send({ sessionUpdate: 'available_commands_update', availableCommands: commands }))
    const availableModes = MODES.map((id) => ({ id, name: MODE_TEXTS[id].label, description: MODE_TEXTS[id].hint }))
    return { currentModeId, availableModes }
  }

  async setMode(id: string): Promise<void> {
    const mode = MODES.find((known) => known === id)
    if (!mode) throw RequestError.invalidParams(undefined, `there is no mode "${id}". Use ${MODES.join(', ')}.`)
    if (this.conversation) await this.setting.engine.call('configure', { run: this.conversation.key, mode })
    this.mode = mode
  }

  /** Resolves when the whole tree is done, or waits for a reply from the person. */
  async prompt(blocks: ContentBlock[], withdrawn: AbortSignal): Promise<StopReason> {
    if (this.turn) throw new Refusal('A prompt is under way in this session. Wait for it, or cancel it.')
    this.turn = new AbortController()
    const signal = AbortSignal.any([this.turn.signal, withdrawn])
    try {
      const conversation = await this.submit(toMessage(blocks))
      if (!conversation) return 'end_turn'
      const view = await this.watch(conversation, signal)
      if (view) return await this.conclude(conversation, view)
      if (this.setting.hungUp.aborted) return 'cancelled'
      // An editor has no other way to stop the children.
      await this.setting.engine.call('stop', { run: conversation.key })
      await this.catchUp(conversation)
      return 'cancelled'
    } finally {
      this.turn = undefined
    }
  }

  cancel(): void {
    this.turn?.abort()
  }

  private async replay(key: RunKey): Promise<Mode> {
    const { cwd } = await this.setting.engine.call('find', { id: key })
    const view = await this.setting.engine.call('tree', { run: key })
    const { feed } = this.attach(key, cwd, view.rev)
    await feed.readTranscript(true)
    const request = describeTextRequest(view)
    if (request) feed.say(request.text)
    return view.mode
  }

  private attach(key: RunKey, cwd: string, rev: number): Conversation {
    this.conversation = { key, rev, feed: new Feed(this.setting.engine, { key, cwd }, (update) => this.send(update)) }
    return this.conversation
  }

  /** Resolves to nothing if the prompt only set the budget of a conversation that is yet to begin. */
  private async submit(said: ReturnType<typeof toMessage>): Promise<Conversation | undefined> {
    const { engine, project, id, ids } = this.setting
    // The engine refuses an image of any other type.
    const message = said as Pick<ApiInput<'send'>, 'text' | 'images'>
    const limits = await parseBudgetCommand(engine, message.text)
    if (this.conversation) {
      const run = this.conversation.key
      if (limits) await engine.call('setBudget', { run, ...limits })
      else if (!(await answerQuestion(engine, run, message.text))) await engine.call('send', { run, ...message })
      return this.conversation
    }
    if (limits) {
      this.limits = { ...this.limits, ...limits }
      const text = 'The budget is set. It holds from your first message.'
      this.send({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } })
      return undefined
    }
    const { usd: budgetUsd, tokens: budgetTokens } = this.limits
    const key = await engine.call('start', { project, mode: this.mode, budgetUsd, budgetTokens, ...message })
    ids.link(id, key)
    return this.attach(key, project, 0)
  }

  /** Resolves with the tree once nothing in it will move without another prompt, or with nothing when aborted. */
  private async watch(conversation: Conversation, signal: AbortSignal): Promise<TreeView | undefined> {
    if (signal.aborted) return undefined
    const { key } = conversation
    const { promise, resolve, reject } = Promise.withResolvers<TreeView | undefined>()
    const answerer = new Approvals(this.setting, key, reject)
    const look = async () => {
      const view = await this.catchUp(conversation)
      if (!signal.aborted && !answerer.attend(view.requests) && view.settled) resolve(view)
    }
    signal.addEventListener('abort', () => resolve(undefined))
    const stop = follow(
      this.setting.engine,
      () => look().catch(reject),
      ({ trees, transcripts }) => trees.includes(treeOf(key)) || transcripts.includes(key),
    )
    try {
      return await promise
    } finally {
      stop()
      answerer.attend([])
    }
  }

  private async catchUp(conversation: Conversation): Promise<TreeView> {
    const { key, feed, rev } = conversation
    const view = await this.setting.engine.call('tree', { run: key, since: rev })
    conversation.rev = view.rev
    await feed.readTranscript()
    feed.showRuns(view.runs)
    return view
  }

  private async conclude({ key, feed }: Conversation, view: TreeView): Promise<StopReason> {
    const request = describeTextRequest(view)
    if (request) {
      feed.say(request.text)
      return request.stopReason
    }
    const { status, reason } = await this.setting.engine.call('find', { id: key })
    if (status === 'completed') return 'end_turn'
    if (status === 'cancelled') return 'cancelled'
    if (status === 'incomplete' && feed.stop === 'length') return 'max_tokens'
    if (status === 'incomplete' && feed.stop === 'refusal') return 'refusal'
    throw new Refusal(reason ?? 'The work was interrupted. Send a message to go on.')
  }

  /** Updates go out in order. If they cannot, the editor has hung up. */
  private send(update: SessionUpdate): void {
    this.setting.editor.notify('session/update', { sessionId: this.setting.id, update }).catch(() => {})
  }
}
