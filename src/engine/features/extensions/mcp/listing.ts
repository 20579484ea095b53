import { createHash } from 'node:crypto'
import { mkdirSync, readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { z } from 'zod'
import { saveFile } from '../../../../system/atomic-write'

const toolSchema = z.object({
  name: z.string(),
  alias: z.string(),
  description: z.string(),
  parameters: z.record(z.string(), z.unknown()),
  readOnly: z.boolean(),
  /** It is not the server's own, but stands for this request about its resources. */
  resources: z.enum(['list', 'read']).optional(),
})
const promptSchema = z.object({
  name: z.string().min(1),
  description: z.string().catch(''),
  arguments: z.array(z.object({ name: z.string(), required: z.boolean().catch(false) })).catch([]),
})
const listingSchema = z.object({
  tools: z.array(toolSchema),
  leftOut: z.array(z.object({ name: z.string(), reason: z.string() })),
  prompts: z.array(promptSchema).default([]),
  instructions: z.string().default(''),
})

export type McpTool = z.infer<typeof toolSchema>
/** What a server offers. Its tools are fit to be sent to any provider. */
export type Listing = z.infer<typeof listingSchema>

export const NO_TOOLS: Listing = { tools: [], leftOut: [], prompts: [], instructions: '' }

export function readPrompts(offered: unknown[]): Listing['prompts'] {
  return offered.flatMap((entry) => promptSchema.safeParse(entry).data ?? [])
}

export function readCachedListing(file: string): Listing | undefined {
  try {
    return listingSchema.parse(JSON.parse(readFileSync(file, 'utf8')))
  } catch {
    return undefined
  }
}

export function cacheListing(file: string, listing: Listing): void {
  try {
    mkdirSync(dirname(file), { recursive: true })
    saveFile(file, JSON.stringify(listing), { mode: 0o600, flush: false })
  } catch {
    // Without it, the next engine waits for the server.
  }
}

/** What every provider accepts as a tool's name. */
const MAX_NAME = 64
const MAX_SERVER_PART = 40
const HASH_LENGTH = 8

/** With no `__` in it and no `_` at its end, so that a name splits into server and tool in only one way. */
const PLAIN_SERVER = /^[A-Za-z\d-]+(?:_[A-Za-z\d-]+)*$/

export function digest(text: string, length: number): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length)
}

function shortened(name: string, length: number): string {
  const words = name.slice(0, length - HASH_LENGTH - 1).match(/[A-Za-z\d-]+/g) ?? []
  return [...words, digest(name, HASH_LENGTH)].join('_')
}

/** How the names of all this server's tools begin. */
export function prefixOf(server: string): string {
  const fits = PLAIN_SERVER.test(server) && server.length <= MAX_SERVER_PART
  return `mcp__${fits ? server : shortened(server, MAX_SERVER_PART)}__`
}

/** Depends on these two names alone, so that no other server or tool can change it by coming or going. */
export function aliasOf(server: string, tool: string): string {
  const prefix = prefixOf(server)
  const room = MAX_NAME - prefix.length
  return prefix + (/^[\w-]+$/.test(tool) && tool.length <= room ? tool : shortened(tool, room))
}
