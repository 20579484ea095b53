// Commands that the engine runs for a run, such as its check. They take the path of the `bash` tool.
import type { Consent } from '../../../protocol/checks'
import type { ToolResult } from '../../../protocol/messages'
import { clip } from '../../../system/clip'
import { resultLimit } from '../../runtime/history'
import { fileLongOutput } from '../../runtime/long-output'
import { redactResult } from '../../runtime/redaction'
import type { Call, Requester } from '../../runtime/tool'
import { runLine } from './workspace-tools'

export function timeLimitOf(session: Requester['session']): number {
  return session.config.settings(session.run().project).subagents.checkTimeoutSeconds
}

/** At a time-out the tool gives advice about its own arguments, which nobody can give here. */
export function withOwnAdvice(text: string): string {
  return text.replace(/ Raise `timeoutSeconds`[^.]*\./, ' The limit is subagents.checkTimeoutSeconds.')
}

/**
 * Resolves with the redacted result, or throws if the command was refused or its outcome is unknown. The caller ends its
 * journal row and its requests, in the write that stores the result.
 */
export async function runOwnCommand(
  { session, id }: Requester,
  command: string,
  consent?: Consent,
): Promise<ToolResult> {
  const { config, calls, signal } = session
  const input = { command, timeoutSeconds: timeLimitOf(session) }
  const call: Call = { type: 'call', id, name: 'bash', input, session, earlier: [] }
  calls.set(id, call)
  try {
    const result = await fileLongOutput(call, await runLine(input, call, consent))
    signal.throwIfAborted()
    const { text } = redactResult(config, call, result.text)
    return { text: clip(withOwnAdvice(text), resultLimit(session.run())), isError: result.isError }
  } finally {
    calls.delete(id)
  }
}
