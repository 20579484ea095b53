import type { CatalogueEntry } from './built-in-providers'

/** Claude takes a thinking budget up to 4.5, refuses one from 4.7, and takes either in between. */
const FIRST_ADAPTIVE_CLAUDE = 4.6
/** Beyond any real one, so that an id with no version is nearest to the newest. */
const NO_VERSION = 1000
/** The library's switches for how a generation is asked to think. Its others claim features that a relative may lack. */
const INHERITED = ['forceAdaptiveThinking', 'supportsTemperature', 'thinkingFormat', 'supportsReasoningEffort']

/** For an id that the catalogue lacks: the entry of its family with the nearest version, and then the likest name. */
export function nearestRelative(id: string, library: CatalogueEntry[]): CatalogueEntry | undefined {
  const words = wordsOf(id)
  const gap = (entry: CatalogueEntry) => Math.abs((versionOf(entry.id) ?? NO_VERSION) - (versionOf(id) ?? NO_VERSION))
  const likeness = (entry: CatalogueEntry) =>
    wordsOf(entry.id).reduce((sum, word) => sum + (words.includes(word) ? 2 : -1), 0)
  return library
    .filter((entry) => wordsOf(entry.id)[0] === words[0])
    .sort((a, b) => gap(a) - gap(b) || likeness(b) - likeness(a))[0]
}

/** Stands in for the catalogue entry of such an id, so that a thinking level goes out as its generation takes it. */
export function assumedEntry(id: string, relative: CatalogueEntry | undefined): Record<string, unknown> {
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
