import type { ToolCall, UserMessage } from '../../protocol/messages'
import type { Request } from '../../protocol/requests'
import type { Profile, Report, Run } from '../../protocol/runs'
import { builtInTools } from '../config/agents/tool-choice'
import type { Records, Tx } from '../store/store'
import type { RunContext } from './prompt'
import type { Runtime } from './runtime'
import type { Session } from './session'
import type { Answered, Call, Requester, Tool } from './tool'

// How a feature plugs into the runtime, which imports none of them. They are listed in app/core.ts.

/** What differs between the kinds of run. */
export interface RunKind {
  /** It counts toward `maxRunning` while it works. */
  needsSlot: boolean
  /** One step of its work. It stores what it did, and sets `pendingOutcome` once nothing is left. */
  turn(session: Session): Promise<void>
  /** Replaces parts of the report that is made from its history. */
  report?(store: Records, run: Run): Partial<Report>
  /** In the transaction that ends it, after its parent has been given the `report`. */
  onEnd(tx: Tx, run: Run, report: Report | undefined): void
  /** Before an agent forks one of its children. Throws to refuse; else resolves with the fork's note. */
  beforeChildFork?(requester: Requester, child: Run, note: string): Promise<string>
}

export interface Feature {
  /** By name. Each has its description in `resources/tools/`, and its place in `BUILT_IN_TOOLS`. */
  tools?: Record<string, Tool>
  /** Tools that depend on what the person has installed. */
  installedTools?: {
    names(project: string, carried: Pick<Profile, 'plugins' | 'skills'>): Promise<string[]>
    find(name: string): Tool | undefined
    /** What a model is told of in place of a run's tools. */
    offered(tools: string[]): string[]
    /** If the call is to a tool that stands in for others, the call that it means. */
    unwrap(call: ToolCall): Pick<ToolCall, 'name' | 'input'> | undefined
    /** Sections for the system prompt. */
    instructions(context: RunContext): string[]
  }
  kinds?: { [Kind in Run['kind']]?: RunKind }
  /** Before each turn of any run. It must be safe to repeat; if it throws, the run fails. */
  beforeTurn?(session: Session): Promise<void>
  /** Before a `pending` message is read. What it journals under `ID:…` is cleared with it. A `Refusal` sets it aside. */
  prepareMessage?(requester: Requester, message: UserMessage): Promise<UserMessage>
  /** One of a run's model requests has been sent. */
  onSent?(session: Session): void
  /** Before the open calls of a reply are carried out. If it throws, the run fails. */
  beforeCalls?(session: Session): Promise<void>
  /** Once a call's input is valid. It may change that input, set the call's `ruling`, or throw to refuse it. */
  beforeCall?(call: Call): Promise<void>
  /** Once a tool has answered without throwing. Resolves with the answer to store. */
  afterCall?(call: Call, answered: Answered): Promise<Answered>
  /** A run has begun to wait for the person. */
  onRequest?(requester: Requester, request: Request): void
  /** Before a history is summed up. False calls off a compaction that the person asked for. */
  beforeCompaction?(session: Session): Promise<boolean>
  /** When a run has nothing left to do. Clearing its `pendingOutcome` keeps it going. */
  onIdle?(session: Session): Promise<void>
  /** When a run is about to end by itself, also in failure. A late message can still keep it going. */
  beforeEnd?(session: Session): Promise<void>
  /** In the transaction that ends any run. */
  onEnd?(tx: Tx, run: Run): void
  /** Once the person or an agent has applied a worktree of this tree. It must be safe to repeat. */
  afterApply?(runtime: Runtime, tree: string): Promise<void>
  /** Once a run's worktree is discarded. Resolves with what the person should know. */
  onDiscard?(runtime: Runtime, run: Run): Promise<string | undefined>
  /** Throws to send a result that fits its schema back to the run that submitted it. */
  checkResult?(session: Session, result: unknown): Promise<void>
  /** Adds to the report of any run. */
  report?(store: Records, run: Run): Partial<Report>
}

export class Features {
  readonly builtInTools: Map<string, Tool>
  private readonly kinds: Feature['kinds']

  constructor(readonly all: Feature[]) {
    this.builtInTools = new Map(all.flatMap(({ tools = {} }) => Object.entries(tools)))
    this.kinds = Object.assign({}, ...all.map(({ kinds }) => kinds))
  }

  kindOf({ kind }: Run): RunKind {
    const found = this.kinds?.[kind]
    if (!found) throw new Error(`No feature drives a run of the kind "${kind}".`)
    return found
  }

  tool(name: string): Tool | undefined {
    return this.builtInTools.get(name) ?? this.all.flatMap(({ installedTools }) => installedTools?.find(name) ?? [])[0]
  }

  /** What a model is told of in place of a run's tools. It may call either. */
  offered(tools: string[]): string[] {
    return this.all.reduce((names, { installedTools }) => installedTools?.offered(names) ?? names, tools)
  }

  /** The call as it is judged and carried out. */
  unwrap(call: ToolCall): ToolCall & Pick<Call, 'calledAs'> {
    const [meant] = this.all.flatMap(({ installedTools }) => installedTools?.unwrap(call) ?? [])
    return meant ? { ...call, ...meant, calledAs: call.name } : call
  }

  /** All the tools that there are for a run with these plugins and skills. */
  async toolNames(project: string, carried: Pick<Profile, 'plugins' | 'skills'>): Promise<string[]> {
    const installed = await Promise.all(
      this.all.map(({ installedTools }) => installedTools?.names(project, carried) ?? []),
    )
    return [...builtInTools(carried.plugins), ...installed.flat()]
  }
}
