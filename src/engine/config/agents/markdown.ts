import { stringify } from 'yaml'
import type { Agent } from '../../../protocol/agents'
import { KEY_LINE, splitFrontMatter } from '../../../system/front-matter'
import { editJsonc } from '../../../system/jsonc-edit'
import { AGENT_KEYS, type Field, fieldOf } from './fields'

/** The file that would define this agent. */
export function toMarkdown(agent: Agent): string {
  const { name, description, mode, model, thinking, systemPromptMode, temperature, topP, maxSteps } = agent
  const { tools, withTools, withoutTools, permission, plugins, skills, isolation, outputSchema, color } = agent
  const fields = {
    ...{ name, description, mode, model, thinking, systemPromptMode, temperature, topP, maxSteps },
    tools: tools || withTools.length ? [...(tools ?? ['*']), ...withTools] : undefined,
    disallowedTools: withoutTools.length ? withoutTools : undefined,
    permission: Object.keys(permission).length ? permission : undefined,
    readOnly: agent.readOnly || undefined,
    hidden: agent.hidden || undefined,
    ...{ plugins, skills, isolation, color, outputSchema },
  }
  return `---\n${stringify(fields, { lineWidth: 0, aliasDuplicateObjects: false })}---\n${agent.prompt}\n`
}

/** Sets one field, or with no value removes it. Every other line stays as it is. `text` has `\n` line ends. */
export function withField(text: string, field: Field, value: string | string[] | undefined): string {
  const line = value === undefined ? [] : [`${field}: ${JSON.stringify(value)}`]
  const parts = splitFrontMatter(text, AGENT_KEYS)
  if (!parts) return ['---', ...line, '---', text].join('\n')
  const { opening, block } = parts
  const after = parts.closing + parts.rest
  if (block.trimStart().startsWith('{')) return opening + editJsonc(block, [field], value) + after

  const indent = /^[ \t]*(?=\S)/m.exec(block)?.[0] ?? ''
  let inField = false
  const kept = block.split('\n').filter((written) => {
    const key = KEY_LINE.exec(written.slice(written.startsWith(indent) ? indent.length : 0))?.[1]
    if (key) inField = fieldOf(key) === field
    return !inField || !written.trim() || written.startsWith('#')
  })
  return opening + [...line.map((added) => indent + added), ...kept].join('\n') + after
}
