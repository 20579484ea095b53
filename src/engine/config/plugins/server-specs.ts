import { z } from 'zod'
import type { McpServerView } from '../../../protocol/api/extensions'
import { isSwitchedOff, mcpSwitches, oauthClient } from '../../../protocol/settings'
import { isRecord } from '../../../system/documents'

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String)
const variables = z.record(z.string(), scalar).default({})

/** An entry as other programs write it. */
const entrySchema = z
  .object({
    type: mcpSwitches.type,
    command: z.string().min(1).optional(),
    args: z.array(scalar).default([]),
    env: variables,
    cwd: z.string().optional(),
    url: z.string().min(1).optional(),
    headers: variables,
    oauth: oauthClient.optional().catch(undefined),
  })
  .refine(({ command, url }) => !command !== !url, 'Give either "command" or "url"')

export type ServerEntry = Omit<z.infer<typeof entrySchema>, 'type'>

/** All that decides which server it is. Runs whose specs are equal share one. */
export interface ServerSpec extends ServerEntry, Pick<McpServerView, 'name' | 'source' | 'plugin'> {
  /** Where it starts. */
  folder: string
  /** Variables that we supply, such as `CLAUDE_PLUGIN_ROOT`. */
  given: Record<string, string>
  /** Its plugin's, for `${user_config.NAME}`. One that is required and not set has no value. */
  options?: Record<string, { value?: string; sensitive?: boolean }>
}

/** Reads the content of an `.mcp.json`, with or without its `mcpServers` wrapper. A bad entry never hides the rest. */
export function readServerEntries(
  content: Record<string, unknown>,
  file: string,
  problems: string[],
): Map<string, ServerEntry> {
  const entries = new Map<string, ServerEntry>()
  for (const [name, written] of Object.entries(isRecord(content.mcpServers) ? content.mcpServers : content)) {
    if (name === '$schema' || (isRecord(written) && isSwitchedOff(written))) continue
    const { data, error } = entrySchema.safeParse(written)
    if (data) entries.set(name, data)
    for (const { path, message } of error?.issues ?? [])
      problems.push(`${file}: ${[name, ...path].join('.')}: ${message}.`)
  }
  return entries
}

export function targetOf({ url, command, args }: Pick<ServerEntry, 'url' | 'command' | 'args'>): string {
  return url ?? [command, ...args].join(' ')
}
