import { messageOf } from '../../protocol/errors'
import { MAX_RESULT_BYTES } from '../../protocol/limits'
import type { ToolResult } from '../../protocol/messages'
import type { HostToolInput, HostToolName } from '../../protocol/tools'
import { firstBytes } from '../../system/clip'
import type { ToolRequest } from '../interface'
import { bash } from './bash'
import { edit, editRevision, previewChange, write, writeRevision } from './edit'
import { fetchPage } from './fetch'
import { ls, read } from './read'
import type { Tool, ToolContext } from './tool'

const TOOLS: { [Name in HostToolName]: Tool<Name> } = {
  read,
  write,
  edit,
  ls,
  bash,
  fetch: fetchPage,
  find: async (input, context) => (await import('./search')).find(input, context),
  grep: async (input, context) => (await import('./search')).grep(input, context),
}
const CUT_NOTE = '\n[Cut here: the result was too long.]'

export function runTool(context: ToolContext): Promise<ToolResult> {
  const { request, signal } = context
  const run = <Name extends HostToolName>(name: Name) => TOOLS[name](request.input as HostToolInput<Name>, context)
  return answer(() => {
    signal.throwIfAborted()
    return run(request.name)
  }, signal)
}

export function previewTool(request: ToolRequest): Promise<ToolResult> {
  const { name, input } = request
  return answer(() => {
    if (name === 'write') return previewChange(request, writeRevision(input as HostToolInput<'write'>, request))
    if (name === 'edit') return previewChange(request, editRevision(input as HostToolInput<'edit'>))
    throw new Error(`A ${name} call has no preview`)
  })
}

/** Whatever happens, the model gets well-formed text of a bounded size. */
async function answer(work: () => Promise<ToolResult>, signal?: AbortSignal): Promise<ToolResult> {
  let result: ToolResult
  try {
    result = await work()
  } catch (error) {
    result = { text: signal?.aborted ? 'Cancelled.' : messageOf(error), isError: true }
  }
  const text = result.text.toWellFormed()
  const kept = firstBytes(text, MAX_RESULT_BYTES - CUT_NOTE.length - 1)
  return { ...result, text: kept === text ? text : kept + CUT_NOTE }
}
