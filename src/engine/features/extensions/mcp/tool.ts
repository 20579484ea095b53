import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client'
import { z } from 'zod'
import { messageOf, Refusal } from '../../../../protocol/errors'
import type { Image, ToolResult } from '../../../../protocol/messages'
import { orAbort } from '../../../../system/abort'
import { isRecord } from '../../../../system/documents'
import { imageOf } from '../../../../system/image'
import { covers } from '../../../config/rules/tool-names'
import { worstCase } from '../../../policy/rules'
import { parsedIfJson } from '../../../runtime/calls'
import { authorize } from '../../../runtime/requests'
import { type Call, memoOf, OUTCOME_UNKNOWN, startSideEffect, type Tool } from '../../../runtime/tool'
import type { CallOptions } from './connection'
import { instanceFor, permitStart } from './instances'
import { type McpTool, prefixOf } from './listing'
import type { ServerPool } from './pool'
import { askForServer } from './questions'
import type { McpServer } from './server'

const GONE = 'This tool is no longer available: its MCP server is gone or has stopped offering it.'
const input = z.record(z.string(), z.unknown())

export function mcpTool(pool: ServerPool, alias: string): Tool<z.infer<typeof input>> {
  async function locate(project: string) {
    const server = pool.in(project).find(({ spec }) => alias.startsWith(prefixOf(spec.name)))
    return { server, tool: (await server?.listing())?.tools.find((tool) => tool.alias === alias) }
  }

  return {
    input,
    async define({ name }, _config, { project }) {
      const { tool } = await locate(project)
      return {
        name,
        description: tool?.description ?? GONE,
        parameters: tool?.parameters ?? { type: 'object', properties: {} },
      }
    },
    // No argument is dropped, as for our own tools: to a server, null is a value.
    async run(_input, call) {
      const { signal } = call.session
      const { server, tool } = await orAbort(locate(call.session.run().project), signal)
      const started = memoOf(call) !== undefined
      if (started && !tool?.readOnly) throw new Refusal(OUTCOME_UNKNOWN)
      if (!server || !tool) throw new Refusal(GONE)
      call.input = mendArguments(call.input, tool.parameters) as Call['input']
      await permit(call, server, tool)
      const instance = instanceFor(pool, call.session.store, server, call.session.run())
      await permitStart(call, instance)
      await orAbort(instance.start(), signal)
      // Starting may have taken long enough for the mode or the rules to change.
      await permit(call, server, tool)
      if (!started) await startSideEffect(call)
      return perform(call, instance, tool)
    },
  }
}

/** Models often write a number, list or object as a string of JSON. It is read where the schema leaves no doubt. */
function mendArguments(given: unknown, schema: unknown): unknown {
  if (!isRecord(schema)) return given
  const forms = [schema.anyOf ?? schema.oneOf ?? schema].flat().map((form) => Object(form))
  const types = forms.flatMap((form) => form.type)
  const mayBeText = types.includes('string') || types.includes(undefined)
  const parsed = typeof given === 'string' && !mayBeText ? parsedIfJson(given) : given
  const type = parsed === null ? 'null' : Array.isArray(parsed) ? 'array' : typeof parsed
  const value = types.includes(type) || (types.includes('integer') && Number.isSafeInteger(parsed)) ? parsed : given
  const [{ items, properties } = {}, rival] = forms.filter((form) => [form.type].flat().includes(type))
  if (rival) return value
  if (Array.isArray(value)) return value.map((item) => mendArguments(item, items))
  if (!isRecord(value)) return value
  return Object.fromEntries(
    Object.entries(value).map(([name, part]) => [name, mendArguments(part, properties?.[name])]),
  )
}

async function permit(call: Call, { spec }: McpServer, { name, alias, readOnly }: McpTool): Promise<void> {
  const access = { kind: 'foreign', subject: JSON.stringify(call.input), readOnly } as const
  // A rule that holds a tool back by its real name must not be lost because that name needed an alias.
  const written = `mcp__${spec.name}__${name}`
  const rule = written !== alias && worstCase(call.session.policy().sets, written)
  if (rule && !covers(rule.name, alias)) await authorize(call, { ...access, tool: written })
  await authorize(call, { ...access, tool: alias })
}

async function perform(call: Call, server: McpServer, tool: McpTool): Promise<ToolResult> {
  const { config, signals, key, signal } = call.session
  const progress = (message: string) => {
    call.output = config.redact(message)
    signals.transcriptChanged(key)
  }
  const ask: CallOptions['ask'] = (request, withdrawn) =>
    askForServer({ ...call, signal: AbortSignal.any([signal, withdrawn]) }, server.spec.name, request)
  const attempt = () => orAbort(server.call(tool, call.input, { signal, progress, ask }), signal)
  let outcome = await attempt()
  if (outcome.kind === 'unheard' || (outcome.kind === 'lost' && tool.readOnly)) {
    await permitStart(call, server)
    outcome = await attempt()
  }
  if (outcome.kind === 'answered') return toResult(outcome.result)
  const unsure = !tool.readOnly && (outcome.kind === 'lost' || outcome.kind === 'unclear')
  const text = `The call to the MCP server "${server.spec.name}" failed. ${outcome.reason}`
  return { text: unsure ? `${OUTCOME_UNKNOWN}\n${text}` : text, isError: true }
}

const MAX_IMAGES = 8

/** What a model can take of a server's answer. Whatever it cannot is named. */
function toResult({ content, structuredContent, isError }: CallToolResult): ToolResult {
  const parts = content.map(readBlock)
  const texts = parts.filter((part) => typeof part === 'string')
  const images = parts.filter((part) => typeof part !== 'string')
  if (images.length > MAX_IMAGES) texts.push(`[Only the first ${MAX_IMAGES} of ${images.length} images are shown.]`)
  const structured = JSON.stringify(structuredContent)
  // Most servers send the same as text too.
  if (structured && !texts.some((text) => compact(text) === structured)) texts.push(structured)
  return {
    text: texts.join('\n').toWellFormed() || (images.length ? '[See the image.]' : '[The tool returned nothing.]'),
    ...(images.length > 0 && { images: images.slice(0, MAX_IMAGES) }),
    ...(isError && { isError }),
  }
}

export function readBlock(block: ContentBlock): string | Image {
  switch (block.type) {
    case 'text':
      return block.text
    case 'image':
    case 'audio':
      return readBinary(block.data, block.mimeType)
    case 'resource_link':
      return `[Link: ${[block.uri, block.name, block.description].filter(Boolean).join(' · ')}]`
    case 'resource': {
      const { resource } = block
      return 'text' in resource ? `[${resource.uri}]\n${resource.text}` : readBinary(resource.blob, resource.uri)
    }
  }
}

/** Goes by the bytes and not by the label: an image that a provider refuses would fail every later request. */
function readBinary(base64: string, label: string): string | Image {
  const bytes = Buffer.from(base64, 'base64')
  try {
    return (
      imageOf(bytes, bytes.length, 'This') ?? `[Left out: ${bytes.length} bytes of ${label}, which cannot be shown.]`
    )
  } catch (error) {
    return `[An image was left out. ${messageOf(error)}]`
  }
}

function compact(text: string): string {
  try {
    return JSON.stringify(JSON.parse(text))
  } catch {
    return text
  }
}
