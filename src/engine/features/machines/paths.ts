// A run knows its worktree by one path wherever it works, so its history, rules and forks stay valid. These turn that path
// into the one on its machine, and back. What is in a file is never changed.
import type { ToolResult } from '../../../protocol/messages'

/** Folders here, each with its counterpart there. */
export type Pairs = [here: string, there: string][]
type Swap = <T>(value: T) => T

function swapper(pairs: Pairs): Swap {
  const targets = new Map(pairs)
  const names = [...targets.keys()].sort((a, b) => b.length - a.length)
  const any = names.map((name) => name.replace(/[^\w/]/g, '\\$&')).join('|')
  const pattern = new RegExp(`(?:${any})(?![\\w-]|\\.\\w)`, 'g')
  const swap = (value: unknown): unknown => {
    if (typeof value === 'string') return value.replace(pattern, (found) => targets.get(found) ?? found)
    if (Array.isArray(value)) return value.map(swap)
    if (typeof value !== 'object' || value === null) return value
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, swap(inner)]))
  }
  return swap as Swap
}

const PATH_FIELDS = ['cwd', 'path', 'paths', 'globs', 'folder', 'confinement']

export class Paths {
  readonly there: Swap
  readonly here: Swap

  constructor(pairs: Pairs) {
    this.there = swapper(pairs)
    this.here = swapper(pairs.map(([here, there]) => [there, here]))
  }

  request<T extends object>(params: T & { name?: string; input?: object }): T {
    const { name, input } = params
    const inputFields = ['path', 'command', 'glob', ...(name === 'find' ? ['pattern'] : [])]
    return { ...this.only(params, PATH_FIELDS), ...(input && { input: this.only(input, inputFields) }) }
  }

  result(tool: string, result: ToolResult): ToolResult {
    if (tool === 'bash' || result.isError) return this.here(result)
    const { details } = result
    return { ...result, details: details && { ...details, path: this.here(details.path) } }
  }

  private only<T extends object>(record: T, fields: string[]): T {
    const entries = Object.entries(record).map(([key, value]) => [
      key,
      fields.includes(key) ? this.there(value) : value,
    ])
    return Object.fromEntries(entries)
  }
}
