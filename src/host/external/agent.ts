import { setImmediate as afterPendingWork } from 'node:timers/promises'
import {
  type ClientConnection,
  type ContentBlock,
  client,
  type InitializeResponse,
  type NewSessionRequest,
  PROTOCOL_VERSION,
  RequestError,
} from '@agentclientprotocol/sdk'
import { version } from '../../../package.json'
import { messageOf } from '../../protocol/errors'
import { formatDuration } from '../../protocol/format'
import type { ExternalEvent, ExternalLaunch, HostMethods } from '../../protocol/host'
import type { CallContext } from '../../protocol/peer'
import { Exchange } from './exchange'
import type { Program } from './program'

type Opened = HostMethods['externalOpen']['result']

const MAX_START_MS = 60_000
const CANCEL_GRACE_MS = 1000
const AUTH_REQUIRED = RequestError.authRequired().code

/** The client's side of one session with an external agent. Its errors complete the sentence "The agent …". */
export class ExternalAgent {
  private readonly connection: ClientConnection
  private greeting: InitializeResponse | undefined
  private session = ''
  /** Between prompts there is none, so the replay of a loaded session goes nowhere. */
  private exchange: Exchange | undefined
  /** Why we gave up on it. */
  private fault: string | undefined

  constructor(
    private readonly program: Program,
    private readonly launch: ExternalLaunch,
  ) {
    this.connection = client({ name: 'offshoot' })
      .onNotification('session/update', ({ params }) => {
        if (params.sessionId === this.session) this.exchange?.update(params.update)
      })
      .onRequest('session/request_permission', async ({ params, signal }) => ({
        outcome: (await this.exchange?.ask(params, signal)) ?? { outcome: 'cancelled' },
      }))
      .connect(program.stream)
    void program.ended.then(() => this.connection.close())
  }

  get usable(): boolean {
    return !this.connection.signal.aborted
  }

  async open(earlier: string | undefined, signal: AbortSignal): Promise<Opened> {
    const ms = Math.min(this.launch.idleMs, MAX_START_MS)
    const silent = `did not answer within ${formatDuration(ms)}. Check that its arguments make it speak ACP.`
    const timer = setTimeout(() => this.abandon(silent), ms)
    const cancel = () => this.abandon('was cancelled.')
    signal.addEventListener('abort', cancel)
    try {
      this.greeting ??= await this.greet()
      const info = this.greeting.agentInfo
      const fresh = !earlier || !(earlier === this.session || (await this.load(earlier)))
      this.session = fresh ? (await this.connection.agent.request('session/new', this.setting)).sessionId : earlier
      return { session: String(this.session), fresh, title: info?.title ?? info?.name, version: info?.version }
    } catch (error) {
      throw await this.failure(error)
    } finally {
      clearTimeout(timer)
      signal.removeEventListener('abort', cancel)
    }
  }

  async prompt(
    message: HostMethods['externalPrompt']['params'],
    { signal, progress }: CallContext<ExternalEvent>,
  ): Promise<string> {
    const { agent } = this.connection
    const sessionId = this.session
    const exchange = new Exchange(this.launch, progress, (ms) => this.abandon(`was silent for ${formatDuration(ms)}.`))
    this.exchange = exchange
    let grace: NodeJS.Timeout | undefined
    const cancel = () => {
      agent.notify('session/cancel', { sessionId }).catch(() => {}) // The prompt fails for the same reason.
      exchange.close()
      grace = setTimeout(() => this.abandon('did not stop when asked.'), CANCEL_GRACE_MS)
    }
    signal.addEventListener('abort', cancel)
    try {
      const { stopReason } = await agent.request('session/prompt', { sessionId, prompt: this.blocksOf(message) })
      // The updates that came just before the response may still be on their way to our handler.
      await afterPendingWork()
      return String(stopReason)
    } catch (error) {
      throw await this.failure(error)
    } finally {
      signal.removeEventListener('abort', cancel)
      clearTimeout(grace)
      exchange.close()
      this.exchange = undefined
    }
  }

  answer(ask: number, allowed: boolean): null {
    this.exchange?.answer(ask, allowed)
    return null
  }

  private get setting(): NewSessionRequest {
    return { cwd: this.launch.cwd, mcpServers: [] }
  }

  private async greet(): Promise<InitializeResponse> {
    const greeting = await this.connection.agent.request('initialize', {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: {},
      clientInfo: { name: 'offshoot', title: 'Offshoot', version },
    })
    if (greeting.protocolVersion !== PROTOCOL_VERSION) {
      this.abandon(`speaks version ${greeting.protocolVersion} of ACP, and Offshoot version ${PROTOCOL_VERSION}.`)
    }
    return greeting
  }

  /** False also if the agent has forgotten the session. */
  private async load(sessionId: string): Promise<boolean> {
    if (!this.greeting?.agentCapabilities?.loadSession) return false
    const loading = this.connection.agent.request('session/load', { ...this.setting, sessionId })
    return loading.then(
      () => true,
      () => false,
    )
  }

  private blocksOf({ text, images }: HostMethods['externalPrompt']['params']): ContentBlock[] {
    const sees = this.greeting?.agentCapabilities?.promptCapabilities?.image
    const shown = images.map(
      ({ mediaType, data }): ContentBlock =>
        sees ? { type: 'image', mimeType: mediaType, data } : { type: 'text', text: '[An image that you cannot take]' },
    )
    return [{ type: 'text', text }, ...shown]
  }

  /** Fails what is waiting for the agent. */
  private abandon(fault: string): void {
    this.fault ??= fault
    this.connection.close()
  }

  private async failure(error: unknown): Promise<Error> {
    await this.program.stop()
    const refused = error instanceof RequestError ? this.explain(error) : undefined
    const cause = this.fault ?? refused ?? (await this.program.ended)
    const { lastWords } = this.program
    return new Error(lastWords ? `${cause}\nIts last output:\n${lastWords}` : cause, { cause: error })
  }

  private explain(error: RequestError): string {
    const said = [messageOf(error), JSON.stringify(error.data)].filter(Boolean).join(' ')
    if (error.code !== AUTH_REQUIRED) return `reported an error: ${said}`
    return `needs you to sign in (${said}). Do so with its own command in a terminal, or give it a key under "env" in its entry.`
  }
}
