import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs'
import { basename, dirname, extname, join } from 'node:path'
import { stringify } from 'yaml'
import type { Agent } from '../../../protocol/agents'
import type { AgentCheck, AgentSource } from '../../../protocol/api/extensions'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { Action } from '../../../protocol/permissions'
import { saveFile } from '../../../system/atomic-write'
import { isRecord } from '../../../system/documents'
import { readText, safeName, statOf, tidyText } from '../../../system/files'
import { KEY_LINE, splitFrontMatter } from '../../../system/front-matter'
import { editJsonc } from '../../../system/jsonc-edit'
import type { Config } from '../config'
import { define, displacesLead } from './definition'
import { AGENT_KEYS, type Field, fieldOf, readDocument } from './fields'
import { loadBuiltIns } from './sources'
import { NOT_FOR_ROLES } from './tool-choice'

interface Draft {
  text: string
  /** The agent that it is to replace. */
  name?: string
  /** The person did not write its rules, so those with no effect do not keep it from being saved. */
  copied?: boolean
}

const ownFile = (agent: Agent) => (agent.source === 'user' ? agent.file : undefined)
const textOf = (file: string) => readText(file, statOf(file)?.size ?? 0)

/** Unlike `AgentCatalog.get`, it finds an agent that could not be read, so that it can be repaired. */
export async function findListed({ agents }: Config, name: string, project?: string): Promise<Agent> {
  agents.refresh()
  const agent = (await agents.list(project)).find((agent) => agent.name === name)
  if (!agent) throw new Refusal(`There is no agent "${name}".`)
  return agent
}

async function fileToEdit(config: Config, name: string): Promise<string> {
  const file = ownFile(await findListed(config, name))
  if (!file) throw new Refusal(`"${name}" is not a file in your own agents folder. Duplicate it, and change the copy.`)
  return file
}

export function sourceOf(agent: Agent): AgentSource {
  let text = ''
  try {
    text = agent.file ? textOf(agent.file) : toMarkdown(agent)
  } catch {
    // The agent's warnings say why.
  }
  return {
    text,
    editable: !!ownFile(agent),
    pluginsEditable: ['user', 'built-in'].includes(agent.source) && !agent.unusable,
  }
}

/** Stricter than loading: while the person is at the editor, what would be ignored is better put right. */
export async function checkDraft(config: Config, { text, name, copied }: Draft): Promise<AgentCheck> {
  const file = name === undefined ? undefined : await fileToEdit(config, name)
  const origin = { source: 'user', inProject: false, file, name: file ? basename(file, extname(file)) : '' }
  let document: Awaited<ReturnType<typeof readDocument>>
  try {
    document = await readDocument(tidyText(text))
  } catch (error) {
    return { errors: [`The text cannot be used: ${messageOf(error)}.`] }
  }
  const { agent, disabled } = define(origin, document.values ?? {}, document.body, await loadBuiltIns())
  config.agents.refresh()
  const namesake = (await config.agents.list()).find(
    (other) => other.source === 'user' && other.name !== name && other.name.toLowerCase() === agent.name.toLowerCase(),
  )
  const errors = [
    !agent.name && 'Give it a name: a line such as "name: scout" between the two "---" lines.',
    !agent.description && 'Give it a description or a prompt.',
    namesake && `You already have an agent "${namesake.name}". Choose another name.`,
    displacesLead(agent) && `"${agent.name}" leads new conversations, so it cannot be a subagent. Choose another name.`,
    disabled && 'A disabled agent is not listed, so you could not switch it on again here. Use "hidden: true".',
    ...document.warnings,
    ...agent.warnings.filter((warning) => !(copied && agent.ruleWarnings?.includes(warning))),
  ]
  return { agent, errors: errors.filter((error) => typeof error === 'string') }
}

export async function saveDraft(config: Config, draft: Draft & { was?: string }): Promise<Agent> {
  const { agent, errors } = await checkDraft(config, draft)
  if (!agent || errors.length) throw new Refusal(errors.join('\n'))
  if (agent.file && draft.was !== undefined && sourceOf(agent).text !== draft.was) {
    throw new Refusal(`${agent.file} was changed meanwhile. Copy your text, and open the agent again.`)
  }
  return write(config, agent.file ?? unusedFile(config, agent.name), tidyText(draft.text))
}

export async function duplicate(config: Config, original: Agent, name: string): Promise<Agent> {
  if (original.external || original.unusable)
    throw new Refusal(`"${original.name}" has no definition that can be copied.`)
  // In a file of the user's, an `allow` that could only tighten would begin to count.
  const widens = original.source !== 'user' && original.mode !== 'subagent'
  const withoutAllow = (action: Action) => (widens && action === 'allow' ? 'ask' : action)
  const permission = mapValues(original.permission, (rule) =>
    typeof rule === 'string' ? withoutAllow(rule) : mapValues(rule, withoutAllow),
  )
  // Under another name it is no role, so what a role lacks has to be spelt out.
  const withoutTools = [...new Set([...original.withoutTools, ...(original.role ? NOT_FOR_ROLES : [])])]
  return saveDraft(config, { text: toMarkdown({ ...original, name, permission, withoutTools }), copied: true })
}

export async function deleteFile(config: Config, name: string): Promise<void> {
  rmSync(await fileToEdit(config, name))
  config.agents.refresh()
}

export async function setPlugins(config: Config, name: string, plugins: string[] | undefined): Promise<void> {
  const agent = await findListed(config, name)
  if (!sourceOf(agent).pluginsEditable)
    throw new Refusal(`"${name}" is not your own. Duplicate it, and change the copy.`)
  if (agent.file) {
    await write(config, agent.file, withField(textOf(agent.file), 'plugins', plugins))
    return
  }
  const block = config.settings().agent
  const nested = !(name in block) && isRecord(block.agent) && name in block.agent
  const path = ['agent', ...(nested ? ['agent'] : []), name]
  const emptied = !plugins && Object.keys(block[name] ?? { nested }).join() === 'plugins'
  if (plugins || agent.source === 'user') {
    await config.endpoints.setSetting({ path: emptied ? path : [...path, 'plugins'], value: plugins })
  }
}

function unusedFile({ home }: Config, name: string): string {
  const base = join(home, 'agents', safeName(name) || 'agent')
  let file = `${base}.md`
  for (let count = 2; existsSync(file); count++) file = `${base}-${count}.md`
  return file
}

async function write({ agents }: Config, file: string, text: string): Promise<Agent> {
  try {
    const crlf = existsSync(file) && readFileSync(file, 'utf8').includes('\r\n')
    mkdirSync(dirname(file), { recursive: true })
    saveFile(file, crlf ? text.replaceAll('\n', '\r\n') : text)
  } catch (error) {
    throw new Refusal(`${file} could not be saved: ${messageOf(error)}`)
  }
  agents.refresh()
  const agent = (await agents.list()).find((agent) => agent.file === file)
  if (!agent) throw new Refusal(`${file} was saved, but your config disables the agent of that name.`)
  return agent
}

function mapValues<T, U>(record: Record<string, T>, change: (value: T) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]))
}

/** The file that would define this agent. */
function toMarkdown(agent: Agent): string {
  const { name, description, mode, model, thinking, systemPromptMode, temperature, topP, maxSteps } = agent
  const { tools, withTools, withoutTools, permission, plugins, skills, isolation, outputSchema, color } = agent
  const fields = {
    ...{ name, description, mode, model, thinking, systemPromptMode, temperature, topP, maxSteps },
    tools: tools || withTools.length ? [...(tools ?? ['*']), ...withTools] : undefined,
    disallowedTools: withoutTools.length ? withoutTools : undefined,
    permission: Object.keys(permission).length ? permission : undefined,
    readOnly: agent.readOnly || undefined,
    hidden: agent.hidden || undefined,
    ...{ plugins, skills, isolation, machine: agent.machine, color, outputSchema },
  }
  return `---\n${stringify(fields, { lineWidth: 0, aliasDuplicateObjects: false })}---\n${agent.prompt}\n`
}

/** Sets one field, or with no value removes it. Every other line stays as it is. `text` has `\n` line ends. */
function withField(text: string, field: Field, value: string | string[] | undefined): string {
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
