import type { ModelRequest } from '../../protocol/host'
import { OPENAI_MAX_TOOLS } from '../../protocol/limits'
import { isResponsesApi } from './apis'

const MAX_NAMED = 100

/**
 * OpenAI's APIs refuse a whole request for too many tools, so the last MCP tools are left out and named. The result
 * depends only on the epoch's prompt and model, which keeps the prefix the same from one request to the next.
 */
export function withinToolLimit({ model, prompt }: ModelRequest): ModelRequest['prompt'] {
  const excess = prompt.tools.length - OPENAI_MAX_TOOLS
  if (excess <= 0 || !(model.api === 'openai-completions' || isResponsesApi(model.api))) return prompt
  const leftOut = prompt.tools.filter(({ name }) => name.startsWith('mcp__')).slice(-excess)
  const names = leftOut.slice(0, MAX_NAMED).map(({ name }) => name)
  const more = leftOut.length > names.length ? ` and ${leftOut.length - names.length} more` : ''
  const note =
    `This API takes at most ${OPENAI_MAX_TOOLS} tools, so these are left out: ${names.join(', ')}${more}. ` +
    'If the task needs one, say so: an agent with a shorter "tools" list can have it.'
  return {
    ...prompt,
    system: `${prompt.system}\n\n${note}`,
    tools: prompt.tools.filter((tool) => !leftOut.includes(tool)),
  }
}
