import { type Model, type Price, TOUR } from '../../protocol/models'
import type { ModelSettings } from '../../protocol/settings'
import type { CatalogueEntry } from './built-in-providers'
import type { Provider } from './providers'

const ASSUMED_WINDOW = 128_000
const ASSUMED_REPLY = 8192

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
  const build = (id: string) => describe(provider, own.get(id) ?? { id }, entries.get(id), typical)
  return { models: [...new Set([...own.keys(), ...featured, ...entries.keys()])].map(build), unlisted: build }
}

function describe(provider: Provider, own: ModelSettings, entry?: CatalogueEntry, typical?: CatalogueEntry): Model {
  const route = entry ?? typical
  const api = provider.own.api ?? route?.api ?? ''
  const contextWindow = own.contextWindow ?? entry?.contextWindow ?? ASSUMED_WINDOW
  const reply = entry ? Math.min(entry.maxTokens, contextWindow) : Math.min(ASSUMED_REPLY, Math.ceil(contextWindow / 4))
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
    vision: own.vision ?? entry?.input.includes('image') ?? true,
    price: priceOf(own.cost ?? listedCost(entry)),
    // The entry's switches are those of its own API.
    ...(entry?.api === api && { native: { ...entry } }),
  }
}

/** The library also writes 0 where it has no price, as for routers and subscriptions. */
function listedCost(entry: CatalogueEntry | undefined): Price | undefined {
  return entry && (entry.cost.input > 0 || /\bfree$/.test(entry.id)) ? entry.cost : undefined
}

function priceOf(cost: ModelSettings['cost']): Price | null {
  if (!cost) return null
  const { input, output, cacheRead = input, cacheWrite = input } = cost
  return { input, output, cacheRead, cacheWrite }
}
