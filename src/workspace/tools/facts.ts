// What the engine's policy needs to know of the disk. Nothing is decided here.
import { existsSync, readdirSync, readlinkSync, realpathSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { statOf } from '../../system/files'
import { pathFrom } from '../../system/paths'
import { platform } from '../../system/platform'
import { isSecretFile } from '../../system/sensitive-paths'
import { toolchainPaths } from '../../system/toolchains'
import { isLiteral, wildcardAnyCase } from '../../system/wildcard'
import type { FactAnswers, FactQuery, ResolvedPath, Toolchains } from '../interface'

const MAX_LINKS = 40
/** Looking blocks the host, so the globs of one query get this many folders and matches. */
const MAX_GLOB_STEPS = 10_000

export async function gatherFacts(query: FactQuery & Toolchains): Promise<FactAnswers> {
  const sandboxProblem = query.sandbox ? await (await import('../sandbox/sandbox')).sandboxProblem() : null
  const budget = { steps: MAX_GLOB_STEPS }
  return {
    paths: query.paths.map(resolvePath),
    globs: query.globs.map(({ glob, folders }) => expandGlob(glob, folders, budget)),
    toolchains: query.toolchains ? toolchainPaths(query.userHome, query.env) : [],
    sandboxProblem,
  }
}

export function resolvePath(path: string): ResolvedPath | null {
  const [written, real] = [resolve(path), followLinks(path)]
  if (real === undefined) return null
  const stats = statOf(real)
  return {
    written,
    real,
    exists: !!stats,
    parentExists: !!stats || existsSync(dirname(real)),
    isFolder: !!stats?.isDirectory(),
    isSecret: isSecretFile(real),
    isWrittenSecret: written !== real && isSecretFile(written),
  }
}

/** Where a write would land, even if the file is yet to be made or a link dangles. Undefined for a loop of links. */
export function followLinks(path: string, budget = { links: MAX_LINKS }): string | undefined {
  try {
    return platform.usualPath(realpathSync.native(path))
  } catch {
    if (dirname(path) === path) return undefined
  }
  const folder = followLinks(dirname(path), budget)
  if (folder === undefined) return undefined
  const joined = join(folder, basename(path))
  const target = linkTarget(joined)
  if (target === undefined) return joined
  return budget.links-- > 0 ? followLinks(pathFrom(folder, target), budget) : undefined
}

function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path)
  } catch {
    return undefined
  }
}

function expandGlob(glob: string, folders: string[], budget: { steps: number }): string[] | null {
  let paths = ['']
  for (const [index, segment] of glob.split('/').entries()) {
    const pattern = segment.replace(/\[.*\]/s, '*')
    const fits = (name: string) => (segment.startsWith('.') || !name.startsWith('.')) && wildcardAnyCase(pattern, name)
    paths = paths.flatMap((path) => {
      const prefix = index === 0 ? '' : `${path}/`
      if (isLiteral(pattern)) return prefix + segment
      budget.steps -= folders.length
      if (budget.steps < 0) return []
      const names = folders.flatMap((folder) => followLinks(pathFrom(folder, prefix || '.')) ?? []).flatMap(namesIn)
      return [...new Set(names)].filter(fits).map((name) => prefix + name)
    })
    if (paths.length > budget.steps) return null
  }
  budget.steps -= paths.length
  return paths
}

function namesIn(folder: string): string[] {
  try {
    // Before bash 5.2, `.*` matches the parent too.
    return ['..', ...readdirSync(folder)]
  } catch {
    return []
  }
}
