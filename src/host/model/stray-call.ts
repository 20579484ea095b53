import type { ToolDefinition } from '../../protocol/messages'

/** A fence that is never closed runs to the end of the text. */
const FENCED = /^[ \t>]*(`{3,}|~{3,})[\s\S]*?(?:^[ \t>]*\1[`~]*[ \t\r]*$|(?![\s\S]))/gm
const INLINE_CODE = /`[^`\n]*`/g

/** The wrappers of the common chat templates, which mark a call whatever tool they name. */
const WRAPPED =
  /<\|?(?:tool_calls?|tool_use|function_calls?)\|?>\s*(?:[{[<]|[\w-]+\s*[<({])|<(?:function=|(?:invoke|function|tool_call|tool) name=)|\[TOOL_CALLS\]/
const JSON_NAME = /"(?:name|tool|tool_name|function)"\s*:\s*"([\w-]+)"/g
const JSON_ARGUMENTS = /"(?:arguments|parameters|input|args)"\s*:\s*["{]/
const TOOL_ELEMENT = /^[ \t]*<([\w-]+)(?:>\s*[<{]| +\w+=")/gm

/** Whether the model wrote a call into its text, as weak models and servers without a tool template do. Code is only an example. */
export function hasStrayCall(text: string, tools: ToolDefinition[]): boolean {
  if (tools.length === 0) return false
  const prose = text.replace(FENCED, '').replace(INLINE_CODE, '')
  const namesTool = (pattern: RegExp) =>
    [...prose.matchAll(pattern)].some(([, name]) => tools.some((tool) => tool.name === name))
  return WRAPPED.test(prose) || namesTool(TOOL_ELEMENT) || (JSON_ARGUMENTS.test(prose) && namesTool(JSON_NAME))
}
