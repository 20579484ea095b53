import { join } from 'node:path'
import { Refusal } from '../../../../protocol/errors'
import type { ServerSpec } from '../../../config/plugins/server-specs'
import { digest } from './listing'
import { McpServer, type ServerOptions } from './server'

const SWEEP_MS = 2000

const keyOf = (spec: ServerSpec) => digest(JSON.stringify(spec), 32)

/** One server for each distinct spec. A server is stopped once it is edited, removed, or no longer trusted. */
export class ServerPool {
  readonly #servers = new Map<string, McpServer>()
  /** Further instances of those, by key and root. */
  readonly #instances = new Map<string, { of: string; server: McpServer; isNeeded(): boolean }>()
  /** Those in which servers were asked for. */
  readonly #projects = new Set<string | undefined>()
  readonly #closing = new Set<Promise<void>>()
  #sweeper?: NodeJS.Timeout
  #closed = false

  constructor(
    private readonly cacheFolder: string,
    private readonly specsIn: (project?: string) => ServerSpec[],
    private readonly options: ServerOptions,
  ) {}

  /** Starts none of them. */
  in(project?: string): McpServer[] {
    const specs = this.#closed ? [] : this.specsIn(project)
    if (specs.length) this.#projects.add(project)
    // The old server goes first, since the new one may want its port or its files.
    if (specs.some((spec) => !this.#servers.has(keyOf(spec)))) this.#sweep()
    return specs.map((spec) => {
      const key = keyOf(spec)
      const server = this.#servers.get(key) ?? new McpServer(spec, join(this.cacheFolder, `${key}.json`), this.options)
      if (project && !this.#servers.has(key)) server.offerRoot(project)
      this.#servers.set(key, server)
      this.#sweeper ??= setInterval(() => this.#sweep(), SWEEP_MS).unref()
      return server
    })
  }

  /** An instance of `original` for another root. It is stopped with that one, or once it is not needed. */
  instance(original: McpServer, spec: ServerSpec, root: string, isNeeded: () => boolean): McpServer {
    const of = keyOf(original.spec)
    const key = `${of} ${root}`
    const server = this.#instances.get(key)?.server ?? new McpServer(spec, undefined, this.options)
    server.offerRoot(root)
    this.#instances.set(key, { of, server, isNeeded })
    return server
  }

  named(name: string, project?: string): McpServer {
    const server = this.in(project).find(({ spec }) => spec.name === name)
    if (!server) throw new Refusal(`There is no MCP server "${name}".`)
    return server
  }

  async close(): Promise<void> {
    this.#closed = true
    clearInterval(this.#sweeper)
    this.#projects.clear()
    this.#sweep()
    await Promise.all(this.#closing)
  }

  #sweep(): void {
    const wanted = new Set([...this.#projects].flatMap((project) => this.specsIn(project).map(keyOf)))
    for (const [key, server] of this.#servers) {
      if (wanted.has(key)) continue
      this.#servers.delete(key)
      this.#stop(server)
    }
    for (const [key, { of, server, isNeeded }] of this.#instances) {
      if (wanted.has(of) && isNeeded()) continue
      this.#instances.delete(key)
      this.#stop(server)
    }
  }

  #stop(server: McpServer): void {
    const closed = server.close().finally(() => this.#closing.delete(closed))
    this.#closing.add(closed)
  }
}
