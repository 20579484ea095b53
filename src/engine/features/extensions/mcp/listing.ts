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
})
const listingSchema = z.object({
  tools: z.array(toolSchema),
  leftOut: z.array(z.object({ name: z.string(), reason: z.string() })),
})

export type McpTool = z.infer<typeof toolSchema>
/** A server's tools, fit to be sent to any provider. */
export type Listing = z.infer<typeof listingSchema>

export const NO_TOOLS: Listing = { tools: [], leftOut: [] }

export function recallListing(file: string): Listing | undefined {
  try {
    return listingSchema.parse(JSON.parse(readFileSync(file, 'utf8')))
  } catch {
    return undefined
  }
}

export function rememberListing(file: string, listing: Listing): void {
  try {
    mkdirSync(dirname(file), { recursive: true })
    saveFile(file, JSON.stringify(listing), { mode: 0o600, flush: false })
  } catch {
    // Without it, the next engine waits for the server.
  }
}
