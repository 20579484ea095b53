import { readlinkSync, realpathSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path'
import { isWithin } from '../../system/paths'
import { literalHead, wildcard, wildcardAnyCase } from '../../system/wildcard'
import type { Policy } from './policy'
import type { Matcher } from './rules'

/** A path as it was written, made absolute, and where it leads. */
export interface Place {
  written: string
  real: string
}

const MAX_PATH_LENGTH = 4096
const MAX_LINKS = 40

/** Undefined for what cannot be a path, and for a loop of links. */
export function locate(path: string): Place | undefined {
  if (path.length > MAX_PATH_LENGTH || path.includes('\0')) return undefined
  const real = realPath(path, { links: MAX_LINKS })
  return real === undefined ? undefined : { written: resolve(path), real }
}

/** Does not normalise, because `link/..` is the parent of the link's target. */
export function pathFrom(folder: string, path: string): string {
  return isAbsolute(path) ? path : folder + sep + path
}

/** Where a write would land, even if the file is yet to be made or a link dangles. */
function realPath(path: string, budget: { links: number }): string | undefined {
  try {
    return realpathSync.native(path)
  } catch {
    if (dirname(path) === path) return undefined
  }
  const folder = realPath(dirname(path), budget)
  if (folder === undefined) return undefined
  const joined = join(folder, basename(path))
  const target = linkTarget(joined)
  if (target === undefined) return joined
  return budget.links-- > 0 ? realPath(pathFrom(folder, target), budget) : undefined
}

function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path)
  } catch {
    return undefined
  }
}

/** The folders that count as the run's project. */
export function rootsOf({ project, cwd }: Policy): string[] {
  return isWithin(project, cwd) ? [project] : [project, cwd]
}

export function isInProject(path: string, policy: Policy): boolean {
  return rootsOf(policy).some((root) => isWithin(root, path))
}

/** Patterns use `/` on every system. */
export function slashed(path: string): string {
  return path.replaceAll(sep, '/')
}

const HOME_PREFIX = /^(~|\$HOME)(?=\/|$)/

/** Whether the pattern spells out where it applies, rather than applying within the project. */
export function isAnchored(pattern: string): boolean {
  return isAbsolute(pattern) || HOME_PREFIX.test(pattern) || pattern.startsWith('../')
}

/** An anchored pattern, made absolute, and the same with the links in its fixed part resolved. */
export function anchor(pattern: string, policy: Policy): string[] {
  const expanded = pattern.replace(HOME_PREFIX, () => policy.userHome)
  const absolute = slashed(resolve(policy.project, expanded))
  const head = literalHead(absolute)
  const fixed = head === absolute ? head : head.slice(0, head.lastIndexOf('/'))
  // A run can make links in the project, and so could point a pattern there at anything.
  const real = fixed && !isInProject(resolve(fixed), policy) ? locate(fixed)?.real : undefined
  return real ? [absolute, slashed(real) + absolute.slice(fixed.length)] : [absolute]
}

/** `**` may stand for no folder at all, and a pattern for a folder covers the folder and all that is in it. */
function variants(pattern: string): string[] {
  const trimmed = pattern.replace(/^\.\/|\/$/g, '')
  const spellings = new Set([trimmed, trimmed.replace(/^\*\*\//, ''), trimmed.replaceAll('**/', '')])
  return [...spellings].flatMap((spelling) => [spelling, `${spelling}/*`])
}

/** Makes matchers for places. Each pattern is prepared once, however many places there are. */
export function placeMatchers(policy: Policy): (place: Place) => Matcher {
  const prepared = new Map<string, string[]>()
  const relative = (path: string) => {
    const root = rootsOf(policy).find((folder) => isWithin(folder, path))
    return root === undefined ? path : path.slice(root.length).replace(/^[\\/]/, '')
  }
  return (place) => (pattern, action) => {
    if (pattern === '*') return true
    const anchored = isAnchored(pattern)
    const patterns = prepared.get(pattern) ?? (anchored ? anchor(pattern, policy) : [pattern]).flatMap(variants)
    prepared.set(pattern, patterns)
    const spell = (path: string) => slashed(anchored ? path : relative(path))
    const matches = (test: typeof wildcard, text: string) =>
      patterns.some((one) => test(one, text) || test(one, `${text}/`))
    if (action === 'allow') return matches(wildcard, spell(place.real))
    const texts = [place.real, place.written].map(spell)
    // As in .gitignore, a bare name counts at any depth.
    if (!pattern.slice(0, -1).includes('/')) texts.push(...texts.flatMap((text) => text.split('/')))
    return texts.some((text) => matches(wildcardAnyCase, text))
  }
}
