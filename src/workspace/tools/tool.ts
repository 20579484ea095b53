import { isAbsolute, relative, sep } from 'node:path'
import { MAX_RESULT_BYTES } from '../../protocol/limits'
import type { ToolResult } from '../../protocol/messages'
import type { CallContext } from '../../protocol/peer'
import type { HostToolInput, HostToolName } from '../../protocol/tools'
import type { RunState } from '../commands/run-state'
import type { ToolRequest, WorkspaceClient } from '../interface'

/** What a tool may fill, leaving room for its notes on what was cut and how to go on. */
export const BODY_BYTES = MAX_RESULT_BYTES - 2000

export interface ToolContext extends CallContext<string> {
  request: ToolRequest
  engine: WorkspaceClient
  state: RunState
}

/** A tool may throw: the model gets the message as an error result. */
export type Tool<Name extends HostToolName> = (input: HostToolInput<Name>, context: ToolContext) => Promise<ToolResult>

/** The real path that the engine judged, and what to call it in front of the model. */
export function targetOf({ path, cwd, name }: ToolRequest): { path: string; shown: string } {
  if (!path) throw new Error(`The ${name} call came without a judged path`)
  return { path, shown: showPath(path, cwd) }
}

/** Relative for a path in the working directory, else absolute. */
export function showPath(path: string, cwd: string): string {
  const inner = relative(cwd, path)
  return inner.split(sep, 1)[0] === '..' || isAbsolute(inner) ? path : inner || '.'
}

/** The leading lines that fit into a result. */
export function fitLines(lines: string[]): string[] {
  let bytes = 0
  const over = lines.findIndex((line) => {
    bytes += Buffer.byteLength(line) + 1
    return bytes > BODY_BYTES
  })
  return over < 0 ? lines : lines.slice(0, over)
}

/** A body followed by bracketed notes; those that do not apply are passed as false. */
export function withNotes(body: string, ...notes: (string | false | undefined)[]): string {
  const footer = notes.flatMap((note) => (note ? `[${note}]` : [])).join('\n')
  return [body, footer].filter(Boolean).join('\n\n')
}
