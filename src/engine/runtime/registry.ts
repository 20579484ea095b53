import type { RunKey } from '../../protocol/ids'
import type { ToolCall, ToolResult } from '../../protocol/messages'
import type { Profile } from '../../protocol/runs'

import type { Core } from '../app/core'
import { fork } from '../features/delegation/fork'
import { subagent } from '../features/delegation/subagent'
import { subagents } from '../features/delegation/subagents'
import { submit } from '../features/delegation/submit'
import { askUser } from '../features/tools/ask-user'
import { history } from '../features/tools/history'
import { workspaceTools } from '../features/tools/workspace-tools'
import { workflow } from '../features/workflows/tool'
import { OUTCOME_UNKNOWN, type Tool } from './tool'

let tools: Map<string, Tool> | undefined

/** Filled on first use, since tools that start runs import this module in turn. */
function builtIns(): Map<string, Tool> {
  tools ??= new Map(
    Object.entries({ ...workspaceTools, history, ask_user: askUser, fork, subagent, subagents, workflow, submit }),
  )
  return tools
}

export function isBuiltIn(name: string): boolean {
  return builtIns().has(name)
}

export function findTool(core: Core, name: string): Tool | undefined {
  return builtIns().get(name) ?? core.extensions.tool(name)
}

export function toolNames(profile: Profile): string[] {
  return profile.outputSchema ? [...profile.tools, 'submit'] : profile.tools
}

/** The result of a call whose run was stopped before the call could finish. */
export function interruptedResult(core: Core, run: RunKey, call: ToolCall): ToolResult {
  const memo = core.store.journal.memo<never>(run, call.id)
  if (memo === undefined) return { text: 'Interrupted: this call was not carried out.', isError: true }
  return { text: findTool(core, call.name)?.interrupted?.(memo) ?? OUTCOME_UNKNOWN, isError: true }
}
