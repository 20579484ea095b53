import type { PermissionOption, ToolCallUpdate } from '@agentclientprotocol/sdk'
import { accessSubject, formatGrants } from '../../protocol/format'
import type { Answer, Approval, Request } from '../../protocol/requests'
import { showInvisible } from '../../protocol/text'
import { diffContent, kindOf, textContent } from './content'

type Choice = PermissionOption & { answer: Answer }

/** An approval as a tool call. The conversation's own is the call that the editor already shows; a child's is named after it. */
export function callToApprove({ id, label, callId, ask }: Request<Approval>, own: boolean): ToolCallUpdate {
  const { access, diff, why } = ask
  const subject = showInvisible(accessSubject(access))
  const path = 'path' in access ? access.path : undefined
  return {
    toolCallId: (own && callId) || `request-${id}`,
    title: `${own ? '' : `${label}: `}${access.tool} ${subject}`,
    kind: kindOf(access.tool),
    status: 'pending',
    rawInput: access.kind === 'command' ? { command: subject } : access.kind === 'fetch' ? { url: subject } : undefined,
    locations: path ? [{ path }] : [],
    content: [...(diff ? [diffContent(path ?? subject, showInvisible(diff))] : []), textContent(showInvisible(why))],
  }
}

export function choicesFor({ grants }: Approval): Choice[] {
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
