import { hash } from 'node:crypto'
import type { Block, Request, Usage } from './types'

const MINIMUM_TOKENS = 1024
const LOOK_BACK_BLOCKS = 20
const AUTOMATIC_STEP_TOKENS = 128

export const tokensIn = (bytes: number) => Math.ceil(bytes / 4)

interface Prefix {
  digest: string
  tokens: number
  breakpoint: boolean
}

export interface Lookup {
  tokens: number
  usage: Omit<Usage, 'output'>
  /** Makes this request's entries readable. Called when its response begins to stream. */
  commit(): void
}

/** Anthropic caches at the breakpoints that a request marks; the other APIs cache every prefix. */
export class PromptCache {
  #entries = new Set<string>()

  lookUp({ api, model, body }: Request, blocks: Block[]): Lookup {
    const prefixes = prefixesOf(`${api} ${model} ${body.prompt_cache_key}`, blocks)
    const tokens = prefixes.at(-1)?.tokens ?? 0
    const explicit = api === 'anthropic-messages'
    const written = prefixes.filter((prefix) => prefix.tokens >= MINIMUM_TOKENS && (!explicit || prefix.breakpoint))
    const reachable = explicit ? withinLookBack(prefixes) : prefixes
    const hit = reachable.findLast((prefix) => this.#entries.has(prefix.digest))?.tokens ?? 0
    const cacheRead = explicit ? hit : hit - (hit % AUTOMATIC_STEP_TOKENS)
    const cacheWrite = explicit ? (written.at(-1)?.tokens ?? 0) - cacheRead : 0
    return {
      tokens,
      usage: { input: tokens - cacheRead - cacheWrite, cacheRead, cacheWrite },
      commit: () => {
        for (const prefix of written) this.#entries.add(prefix.digest)
      },
    }
  }
}

function prefixesOf(seed: string, blocks: Block[]): Prefix[] {
  let digest = seed
  let bytes = 0
  return blocks.map(({ json, breakpoint = false }) => {
    digest = hash('sha1', digest + json, 'base64')
    bytes += Buffer.byteLength(json)
    return { digest, tokens: tokensIn(bytes), breakpoint }
  })
}

function withinLookBack(prefixes: Prefix[]) {
  const marks = prefixes.flatMap((prefix, index) => (prefix.breakpoint ? [index] : []))
  return prefixes.filter((_, index) => marks.some((mark) => index <= mark && mark - index < LOOK_BACK_BLOCKS))
}
