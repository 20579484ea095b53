import { resolve } from 'node:path'
import type { ContentBlock, ToolCallUpdate } from '@agentclientprotocol/sdk'
import type { ExternalAction } from '../../protocol/host'
import { shellWord } from '../../protocol/text'
import { diffOf } from '../../system/diff'

export function textIn(block: ContentBlock): string {
  if (block.type === 'text') return block.text
  if (block.type === 'resource_link') return `[${block.name}](${block.uri})`
  if (block.type === 'resource') return 'text' in block.resource ? block.resource.text : block.resource.uri
  return `[${block.type}]`
}

/** An update names only what changed. Many agents show a diff when they ask, and replace it with a remark when done. */
export function merged(known: ToolCallUpdate | undefined, update: ToolCallUpdate): ToolCallUpdate {
  const given = Object.fromEntries(Object.entries(update).filter(([, value]) => value !== null && value !== undefined))
  const diffsIn = (call?: ToolCallUpdate) => call?.content?.filter(({ type }) => type === 'diff') ?? []
  const kept = update.content && !diffsIn(update).length ? { content: [...diffsIn(known), ...update.content] } : {}
  return { ...known, ...given, ...kept, toolCallId: update.toolCallId }
}

export function toAction(call: ToolCallUpdate, cwd: string): ExternalAction {
  const { rawInput, rawOutput, content, locations } = call
  const input: Record<string, unknown> = typeof rawInput === 'object' ? { ...rawInput } : { input: rawInput }
  const kind = call.kind ?? (input.command ? 'execute' : 'other')
  const changes = (content ?? []).flatMap((item) =>
    item.type === 'diff' ? { path: resolve(cwd, item.path), ...diffOf(item.oldText ?? '', item.newText) } : [],
  )
  const named = [input.path, input.file_path].filter((path) => typeof path === 'string')
  const paths = [...[...changes, ...(locations ?? [])].map(({ path }) => path), ...named]
  const said = (content ?? []).flatMap((item) => (item.type === 'content' ? textIn(item.content) : []))
  return {
    id: call.toolCallId,
    kind,
    title: call.title ?? '',
    input,
    // Gemini CLI sends no input, and has the command as the title.
    command: kind === 'execute' ? commandLine(rawInput ? input.command : call.title) : undefined,
    paths: [...new Set(paths.map((path) => resolve(cwd, path)))],
    changes,
    output: said.join('\n') || (typeof rawOutput === 'string' ? rawOutput : (JSON.stringify(rawOutput) ?? '')),
  }
}

/** Some agents give a command as a list of words. */
function commandLine(command: unknown): string | undefined {
  if (Array.isArray(command)) return command.map((word) => shellWord(String(word))).join(' ')
  return typeof command === 'string' ? command : undefined
}
