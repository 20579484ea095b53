// With many MCP tools, a model is told of two that find and call them. Its list of tools then never changes, which keeps
// its prompt cached. The run's profile still names each tool, so rules and limits work as they do with a few.
import { z } from 'zod'
import type { ToolCall } from '../../../../protocol/messages'
import type { Run } from '../../../../protocol/runs'
import { oneLine, plural, sliceWhole } from '../../../../protocol/text'
import { isRecord } from '../../../../system/documents'
import { parsedIfJson } from '../../../runtime/calls'
import { Malformed, plainDefinition, type Tool } from '../../../runtime/tool'
import type { McpTool } from './listing'
import type { ServerPool } from './pool'

export const SEARCH = 'mcp_search'
export const CALL = 'mcp_call'

const MOST_LISTED = 40
const MOST_DESCRIBED = 5
const MOST_NAMED = 100
/** In characters, for all servers together, once their tools are searched for. */
const OVERVIEW_ROOM = 1500
const INSTRUCTIONS_ROOM = 2500

type RunTools = Pick<Run, 'project' | 'profile'>

const isMcp = (name: string) => name.startsWith('mcp__')
const areSearched = (tools: string[]) => tools.filter(isMcp).length > MOST_LISTED

export function offeredNames(tools: string[]): string[] {
  return areSearched(tools) ? [...tools.filter((name) => !isMcp(name)), SEARCH, CALL] : tools
}

/** The call that one to `mcp_call` stands for. Undefined for any other, and for one that is malformed. */
export function unwrapCall({ name, input }: ToolCall): Pick<ToolCall, 'name' | 'input'> | undefined {
  if (name !== CALL || typeof input.tool !== 'string' || !isMcp(input.tool)) return undefined
  const given = typeof input.arguments === 'string' ? parsedIfJson(input.arguments || '{}') : (input.arguments ?? {})
  return isRecord(given) ? { name: input.tool, input: given } : undefined
}

/** The servers of which a run has any tool, each with those tools. */
function serversOf(pool: ServerPool, { project, profile }: RunTools) {
  const own = new Set(profile.tools.filter(isMcp))
  return (own.size ? pool.in(project) : [])
    .map(({ spec, known }) => ({ ...known, name: spec.name, tools: known.tools.filter(({ alias }) => own.has(alias)) }))
    .filter(({ tools }) => tools.length)
}

function introduce({ name, instructions }: { name: string; instructions: string }, room = Infinity): string {
  const cut =
    instructions.length > room ? `${sliceWhole(instructions, room)}… (${SEARCH} gives the rest)` : instructions
  return `The MCP server "${name}" says this about its tools:\n${cut}`
}

/** Sections for a run's system prompt. */
export function serverInstructions(pool: ServerPool, run: RunTools): string[] {
  const servers = serversOf(pool, run).filter(({ instructions }) => instructions)
  const room = areSearched(run.profile.tools) ? Math.floor(INSTRUCTIONS_ROOM / servers.length) : Infinity
  return servers.map((server) => introduce(server, room))
}

const searchInput = z.object({ query: z.string().max(1000) })

export function searchTool(pool: ServerPool): Tool<z.infer<typeof searchInput>> {
  return {
    input: searchInput,
    define(_, _config, context) {
      const plain = plainDefinition(SEARCH, this)
      const servers = serversOf(pool, context).map(({ name, tools }) => `${name} (${plural(tools.length, 'tool')})`)
      return { ...plain, description: `${plain.description}\nServers: ${oneLine(servers.join(', '), OVERVIEW_ROOM)}` }
    },
    async run({ query }, { session }) {
      const servers = serversOf(pool, session.run())
      const found = rank(
        servers.flatMap(({ tools }) => tools),
        query,
      )
      if (!found.length) return { text: "No tool matches. Try other words, or a server's name to list its tools." }
      const best = found.slice(0, MOST_DESCRIBED)
      const others = found.slice(MOST_DESCRIBED).map(({ alias }) => alias)
      const more = others.length > MOST_NAMED ? ` and ${others.length - MOST_NAMED} more` : ''
      const share = INSTRUCTIONS_ROOM / servers.filter(({ instructions }) => instructions).length
      const cutShort = servers.filter(
        ({ tools, instructions }) => instructions.length > share && tools.some((tool) => best.includes(tool)),
      )
      const parts = [
        ...best.map(({ alias, description, parameters }) => `${alias}\n${description}\n${JSON.stringify(parameters)}`),
        ...(others.length ? [`Also matching: ${others.slice(0, MOST_NAMED).join(', ')}${more}`] : []),
        ...cutShort.map((server) => introduce(server)),
      ]
      return { text: parts.join('\n\n'), details: { summary: plural(found.length, 'tool') } }
    },
  }
}

/** A word counts for more in a name than in a description, and the more the fewer tools have it. */
function rank(tools: McpTool[], query: string): McpTool[] {
  const terms = query.toLowerCase().split(/[\s,]+/)
  const named = tools.filter(({ alias }) => terms.includes(alias.toLowerCase()))
  if (named.length) return named
  const words = query.toLowerCase().match(/[\p{L}\d]+/gu)
  if (!words) return tools
  const scores = new Map<McpTool, number>()
  for (const word of words) {
    const stem = word.replace(/(?<=...)s$/, '')
    const has = (text: string) => Number(text.toLowerCase().includes(stem))
    const weigh = ({ alias, name, description }: McpTool) =>
      2 * has(alias) +
      has(description) +
      Number(
        name
          .toLowerCase()
          .split(/[\W_]+/)
          .includes(word),
      )
    const matching = tools.filter(weigh)
    for (const tool of matching) scores.set(tool, (scores.get(tool) ?? 0) + weigh(tool) / matching.length)
  }
  return [...scores].sort((a, b) => b[1] - a[1]).map(([tool]) => tool)
}

/** Only a call that `unwrapCall` could not read gets as far as this. */
export const callTool: Tool = {
  // A string, because some providers drop or refuse an object whose properties are not listed.
  input: z.object({ tool: z.string(), arguments: z.string().describe('A JSON object') }),
  define: () => plainDefinition(CALL, callTool),
  async run() {
    throw new Malformed(`Give "tool" as ${SEARCH} names it, and "arguments" as one JSON object.`)
  },
}
