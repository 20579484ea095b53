// Commands that the engine runs for a run, such as its check. They take the path of the `bash` tool.
import type { Consent } from '../../../protocol/checks'
import type { ToolResult } from '../../../protocol/messages'
import { clip } from '../../../system/clip'
import { resultLimit } from '../../runtime/history'
import { fileLongOutput } from '../../runtime/long-output'
import { redactResult } from '../../runtime/redaction'
import type { Call, Requester } from '../../runtime/tool'
import { runLine } from './workspace-tools'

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
  const timeoutSeconds = config.settings(session.run().project).subagents.checkTimeoutSeconds
  const input = { command, timeoutSeconds }
  const call: Call = { type: 'call', id, name: 'bash', input, session, earlier: [] }
  calls.set(id, call)
  try {
    const result = await fileLongOutput(call, await runLine(input, call, consent))
    signal.throwIfAborted()
    const { text } = redactResult(config, call, result.text)
    // The tool's advice is about its own arguments, which nobody can give here.
    const advised = text.replace(/ Raise `timeoutSeconds`[^.]*\./, ' The limit is subagents.checkTimeoutSeconds.')
    return { text: clip(advised, resultLimit(session.run())), isError: result.isError }
  } finally {
    calls.delete(id)
  }
}
