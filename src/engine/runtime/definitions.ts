import { z } from 'zod'
import type { ToolDefinition } from '../../protocol/messages'
import { isRecord } from '../../system/documents'
import type { Core } from '../app/core'
import { resource } from '../config/resources'
import type { RunContext } from './prompt'
import { findTool, isBuiltIn, toolNames } from './registry'
import type { Tool } from './tool'

const definitions = new Map<string, ToolDefinition>()

/** For one of our own tools, before it is fitted to a run. */
export function plainDefinition(name: string, tool: Tool): ToolDefinition {
  const known = definitions.get(name)
  if (known) return known
  // Bounds are checked here, and would only swell every request.
  const override = ({ jsonSchema }: { jsonSchema: Record<string, unknown> }) => {
    for (const keyword of [
      'minimum',
      'maximum',
      'exclusiveMinimum',
      'minLength',
      'maxLength',
      'propertyNames',
      'format',
    ]) {
      delete jsonSchema[keyword]
    }
  }
  const { $schema, ...parameters } = z.toJSONSchema(tool.input, { io: 'input', override })
  const definition = { name, description: resource(`tools/${name}`), parameters }
  definitions.set(name, definition)
  return definition
}

/** The tools of a profile as its model is told of them. */
export async function defineTools(core: Core, context: RunContext): Promise<ToolDefinition[]> {
  const define = (name: string) => {
    const tool = findTool(core, name)
    if (!tool) return []
    const plain = isBuiltIn(name) ? plainDefinition(name, tool) : { name, description: '', parameters: {} }
    return tool.define?.(plain, core, context) ?? plain
  }
  const defined = await Promise.all(toolNames(context.profile).flatMap(define))
  return defined.map((tool) => ({ ...tool, parameters: withChoicesTyped(tool.parameters) }))
}

/** Moonshot, and Gemini behind a gateway, refuse a whole request for an `enum` of strings that states no type. */
function withChoicesTyped(schema: Record<string, unknown>): Record<string, unknown> {
  const visit = (part: unknown): unknown =>
    Array.isArray(part) ? part.map(visit) : isRecord(part) ? withChoicesTyped(part) : part
  const typed = { ...schema }
  for (const keyword of ['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf']) {
    if (keyword in schema) typed[keyword] = visit(schema[keyword])
  }
  for (const keyword of ['properties', '$defs', 'definitions']) {
    const named = schema[keyword]
    if (isRecord(named))
      typed[keyword] = Object.fromEntries(Object.entries(named).map(([name, part]) => [name, visit(part)]))
  }
  if (Array.isArray(schema.enum) && schema.enum.every((choice) => typeof choice === 'string')) typed.type ??= 'string'
  return typed
}
