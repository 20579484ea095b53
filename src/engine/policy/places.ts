import { isAbsolute, resolve } from 'node:path'
import { isWithin, slashed } from '../../system/paths'
import { literalHead, wildcard, wildcardAnyCase } from '../../system/wildcard'
import type { ResolvedPath } from '../../workspace/interface'
import type { InformedPolicy } from './facts'
import type { Policy } from './policy'
import type { Matcher } from './rules'

/** The folders that count as the run's project. */
export function rootsOf({ project, cwd }: Policy): string[] {
  return isWithin(project, cwd) ? [project] : [project, cwd]
}

export function isInProject(path: string, policy: Policy): boolean {
  return rootsOf(policy).some((root) => isWithin(root, path))
}

const HOME_PREFIX = /^(~|\$HOME)(?=\/|$)/

/** Whether the pattern spells out where it applies, rather than applying within the project. */
export function isAnchored(pattern: string): boolean {
  return isAbsolute(pattern) || HOME_PREFIX.test(pattern) || pattern.startsWith('../')
}

/** An anchored pattern, made absolute, and the same with the links in its fixed part resolved. */
export function anchor(pattern: string, policy: InformedPolicy): string[] {
  const expanded = pattern.replace(HOME_PREFIX, () => policy.userHome)
  const absolute = slashed(resolve(policy.project, expanded))
  const head = literalHead(absolute)
  const fixed = head === absolute ? head : head.slice(0, head.lastIndexOf('/'))
  // A run can make links in the project, and so could point a pattern there at anything.
  const real = fixed && !isInProject(resolve(fixed), policy) ? policy.facts.resolve(fixed)?.real : undefined
  return real ? [absolute, slashed(real) + absolute.slice(fixed.length)] : [absolute]
}

/** `**` may stand for no folder at all, and a pattern for a folder covers the folder and all that is in it. */
function variants(pattern: string): string[] {
  const trimmed = pattern.replace(/^\.\/|\/$/g, '')
  const spellings = new Set([trimmed, trimmed.replace(/^\*\*\//, ''), trimmed.replaceAll('**/', '')])
  return [...spellings].flatMap((spelling) => [spelling, `${spelling}/*`])
}

/** Makes matchers for places. Each pattern is prepared once, however many places there are. */
export function placeMatchers(policy: InformedPolicy): (place: ResolvedPath) => Matcher {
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
