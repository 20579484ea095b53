import type { AgentContext, PermissionOption, RequestPermissionRequest, ToolCallUpdate } from '@agentclientprotocol/sdk'
import type { Client } from '../../protocol/api'
import { accessSubject, formatGrants } from '../../protocol/format'
import type { RunKey } from '../../protocol/ids'
import { type Answer, type Approval, askerNames, type Request } from '../../protocol/requests'
import { showInvisible } from '../../protocol/text'
import { diffContent, kindOf, textContent } from './content'

type Choice = PermissionOption & { answer: Answer }

/** An approval as a tool call. The conversation's own is the call that the editor already shows; a child's is named after it. */
function callToApprove(request: Request<Approval>, own: boolean): ToolCallUpdate {
  const { id, callId, ask } = request
  const { access, diff, why } = ask
  const subject = showInvisible(accessSubject(access))
  const path = 'path' in access ? access.path : undefined
  return {
    toolCallId: (own && access.kind !== 'network' && callId) || `request-${id}`,
    title: `${own ? '' : `${askerNames(request)}: `}${access.tool} ${subject}`,
    kind: kindOf(access.tool),
    status: 'pending',
    rawInput: access.kind === 'command' ? { command: subject } : access.kind === 'fetch' ? { url: subject } : undefined,
    locations: path ? [{ path }] : [],
    content: [...(diff ? [diffContent(path ?? subject, showInvisible(diff))] : []), textContent(showInvisible(why))],
  }
}

function choicesFor({ grants }: Approval): Choice[] {
  const allowed = showInvisible(formatGrants(grants))
  const remembered: Choice[] = [
    {
      optionId: 'conversation',
      kind: 'allow_always',
      name: `Allow ${allowed} in this conversation`,
      answer: { kind: 'allow', remember: 'conversation' },
    },
    {
      optionId: 'always',
      kind: 'allow_always',
      name: 'Always in this project',
      answer: { kind: 'allow', remember: 'always' },
    },
  ]
  return [
    { optionId: 'once', kind: 'allow_once', name: 'Allow once', answer: { kind: 'allow' } },
    ...(grants.length ? remembered : []),
    { optionId: 'deny', kind: 'reject_once', name: 'Deny', answer: { kind: 'deny' } },
  ]
}

interface Parties {
  engine: Client
  editor: AgentContext
  /** The session's. */
  id: string
}

/** Passes a tree's approvals, from any depth, up to the editor. */
export class Approvals {
  private readonly asked = new Map<number, AbortController>()

  constructor(
    private readonly parties: Parties,
    private readonly conversation: RunKey,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  /** Asks about those that are new, and takes back those that are gone. Returns whether any is open. */
  attend(requests: Request[]): boolean {
    const open = requests.filter((request): request is Request<Approval> => request.ask.kind === 'approval')
    for (const [id, controller] of this.asked) {
      if (open.some((request) => request.id === id)) continue
      controller.abort()
      this.asked.delete(id)
    }
    for (const request of open) if (!this.asked.has(request.id)) this.ask(request).catch(this.onFailure)
    return open.length > 0
  }

  private async ask(request: Request<Approval>): Promise<void> {
    const { engine, editor, id: sessionId } = this.parties
    const withdraw = new AbortController()
    this.asked.set(request.id, withdraw)
    const toolCall = callToApprove(request, request.run === this.conversation)
    const answer = await this.answerTo(toolCall, request.ask, withdraw.signal)
    const { toolCallId } = toolCall
    const allowed = answer.kind === 'allow'
    // The conversation's own call goes on to its result. One that only stood for a request ends here.
    const status = !allowed ? 'failed' : toolCallId === request.callId ? 'in_progress' : 'completed'
    if (!withdraw.signal.aborted || toolCallId !== request.callId)
      await editor.notify('session/update', {
        sessionId,
        update: { sessionUpdate: 'tool_call_update', toolCallId, status },
      })
    if (!withdraw.signal.aborted) await engine.call('answer', { run: request.run, request: request.id, answer })
  }

  private async answerTo(toolCall: ToolCallUpdate, ask: Approval, cancellationSignal: AbortSignal): Promise<Answer> {
    const { editor, id: sessionId } = this.parties
    const choices = choicesFor(ask)
    const options = choices.map(({ answer, ...option }) => option)
    try {
      const params: RequestPermissionRequest = { sessionId, toolCall, options }
      const { outcome } = await editor.request('session/request_permission', params, { cancellationSignal })
      const chosen = choices.find(({ optionId }) => outcome.outcome === 'selected' && outcome.optionId === optionId)
      return chosen?.answer ?? { kind: 'deny' }
    } catch {
      return { kind: 'unattended' } // The editor cannot ask.
    }
  }
}
