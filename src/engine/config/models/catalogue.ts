import { type Model, type Price, TOUR } from '../../../protocol/models'
import type { ModelSettings } from '../../../protocol/settings'
import type { CatalogueEntry } from './built-in-providers'
import type { Provider } from './providers'

const ASSUMED_WINDOW = 128_000
const ASSUMED_REPLY = 8192
/** Thoughts count as reply, and the makers' models that think all allow this much. */
const ASSUMED_THINKING_REPLY = 32_000
/**
 * Providers count the reply that is asked for, not the one that is given, against credit, rate limits and the window.
 * Some models allow their whole window.
 */
const LONGEST_DEFAULT_REPLY = 64_000

export const TOUR_MODEL: Model = {
  ref: TOUR,
  provider: TOUR,
  id: TOUR,
  name: 'Tour (scripted)',
  api: TOUR,
  baseUrl: '',
  contextWindow: 1_000_000,
  maxTokens: ASSUMED_REPLY,
  reasoning: false,
  vision: false,
  price: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
}

/** The models of one provider. */
export interface Catalogue {
  /** Those of the config, then the featured ones, then the rest. */
  models: Model[]
  /** For an id that neither the config nor the library lists. */
  unlisted(id: string): Model
}

export async function loadCatalogue(provider: Provider): Promise<Catalogue> {
  const library = Object.values((await provider.builtIn?.load()) ?? {})
  const entries = new Map(library.map((entry) => [entry.id, entry]))
  const own = new Map(provider.own.models.map((model) => [model.id, model]))
  const featured = provider.builtIn?.featured.filter((id) => entries.has(id)) ?? []
  // A model that the library lacks is taken to speak the API that most of its provider's do.
  const byApi = [...Map.groupBy(library, (entry) => entry.api).values()]
  const typical = byApi.sort((a, b) => b.length - a.length)[0]?.[0]
  const build = (id: string) => {
    const entry = entries.get(id)
    const relative = entry ? undefined : nearestRelative(id, library)
    return describe(provider, own.get(id) ?? { id }, { entry, relative, typical })
  }
  return { models: [...new Set([...own.keys(), ...featured, ...entries.keys()])].map(build), unlisted: build }
}

type Known = Partial<Record<'entry' | 'relative' | 'typical', CatalogueEntry>>

function describe(provider: Provider, own: ModelSettings, { entry, relative, typical }: Known): Model {
  const route = entry ?? typical
  const api = provider.own.api ?? route?.api ?? ''
  const contextWindow = own.contextWindow ?? (entry ?? relative)?.contextWindow ?? ASSUMED_WINDOW
  const reply = entry
    ? Math.min(entry.maxTokens, contextWindow, LONGEST_DEFAULT_REPLY)
    : Math.min(ASSUMED_REPLY, Math.ceil(contextWindow / 4))
  // On the user's own server, a model that they listed thinks only if they say so.
  const described = entry || own.reasoning !== undefined || (!provider.builtIn && provider.own.models.includes(own))
  const thinkingReply = Math.min(relative?.maxTokens ?? Number.POSITIVE_INFINITY, ASSUMED_THINKING_REPLY)
  return {
    ref: `${provider.id}/${own.id}`,
    provider: provider.id,
    id: own.id,
    name: own.name ?? entry?.name ?? own.id,
    api,
    baseUrl: (provider.own.baseUrl ?? route?.baseUrl ?? '').replace(/\/+$/, ''),
    contextWindow,
    maxTokens: own.maxTokens ?? reply,
    reasoning: own.reasoning ?? entry?.reasoning ?? false,
    ...(!described && { thinksIfAsked: { maxTokens: own.maxTokens ?? thinkingReply } }),
    vision: own.vision ?? entry?.input.includes('image') ?? true,
    price: priceOf(own.cost ?? listedCost(entry)),
    // An entry's switches are those of its own API.
    native: entry?.api === api ? { ...entry } : assumedEntry(own.id, relative?.api === api ? relative : undefined),
  }
}

/** Its thinking cannot be switched off, and counts toward its reply. */
export function alwaysThinks({ reasoning, native }: Model): boolean {
  return reasoning && (native as CatalogueEntry | undefined)?.thinkingLevelMap?.off === null
}

/** The library also writes 0 where it has no price, as for routers and subscriptions. */
function listedCost(entry: CatalogueEntry | undefined): Price | undefined {
  return entry && (entry.cost.input > 0 || /\bfree$/.test(entry.id)) ? entry.cost : undefined
}

function priceOf(cost: (ModelSettings['cost'] & Pick<Price, 'tiers'>) | undefined): Price | null {
  if (!cost) return null
  const { input, output, cacheRead = input, cacheWrite = input, tiers } = cost
  return { input, output, cacheRead, cacheWrite, ...(tiers && { tiers }) }
}

/** Claude takes a thinking budget up to 4.5, refuses one from 4.7, and takes either in between. */
const FIRST_ADAPTIVE_CLAUDE = 4.6
/** Beyond any real one, so that an id with no version is nearest to the newest. */
const NO_VERSION = 1000
/** The library's switches for how a generation is asked to think. Its others claim features that a relative may lack. */
const INHERITED = ['forceAdaptiveThinking', 'supportsTemperature', 'thinkingFormat', 'supportsReasoningEffort']

/** For an id that the catalogue lacks: the entry of its family with the nearest version, and then the likest name. */
function nearestRelative(id: string, library: CatalogueEntry[]): CatalogueEntry | undefined {
  const words = wordsOf(id)
  const gap = (entry: CatalogueEntry) => Math.abs((versionOf(entry.id) ?? NO_VERSION) - (versionOf(id) ?? NO_VERSION))
  const likeness = (entry: CatalogueEntry) =>
    wordsOf(entry.id).reduce((sum, word) => sum + (words.includes(word) ? 2 : -1), 0)
  return library
    .filter((entry) => wordsOf(entry.id)[0] === words[0])
    .sort((a, b) => gap(a) - gap(b) || likeness(b) - likeness(a))[0]
}

/** Stands in for the catalogue entry of such an id, so that a thinking level goes out as its generation takes it. */
function assumedEntry(id: string, relative: CatalogueEntry | undefined): Record<string, unknown> {
  const compat = Object.fromEntries(Object.entries(relative?.compat ?? {}).filter(([key]) => INHERITED.includes(key)))
  const claude = /claude/i.test(id) ? versionOf(id) : undefined
  return {
    thinkingLevelMap: relative?.thinkingLevelMap,
    compat: claude ? { ...compat, forceAdaptiveThinking: claude >= FIRST_ADAPTIVE_CLAUDE } : compat,
  }
}

/** Without a reseller's prefix for the maker. */
function wordsOf(id: string): string[] {
  return (
    id
      .slice(id.lastIndexOf('/') + 1)
      .toLowerCase()
      .match(/[a-z]+/g) ?? []
  )
}

/** 4.5 for `claude-sonnet-4-5-20250929`. A date, or a size such as `8b`, is no part of it. */
function versionOf(id: string): number | undefined {
  const [, major, minor = 0] = /(?<!\d)(\d)(?![\db])(?:[.-](\d)(?![\db]))?/i.exec(id) ?? []
  return major ? Number(`${major}.${minor}`) : undefined
}
