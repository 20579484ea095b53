// Which of a checkout's ignored files a worktree needs in order to run, and bringing them along.
import { existsSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { isWithin } from '../../system/paths'
import { isSecretFile } from '../../system/sensitive-paths'
import { leadsThroughLink, removeAll } from '../snapshots/files'
import type { Git } from '../snapshots/git'
import { type CopyRecord, copyTree, refreshCopy, type Survey } from './copy-tree'
import { type Move, relocate } from './relocate'

/** What installing a project leaves in it: packages, and the metadata and compiled modules of an editable install. */
const INSTALLED =
  /(^|\/)(node_modules|bower_components|__pypackages__|\.yarn(\/[^/]+)?|\.pnp\.[^/]+|\.bundle|vendor(\/bundle)?|[^/]+\.(egg-info|so|pyd)|_version\.py)$/
/** Any folder that holds one of these is a Python environment. */
const ENVIRONMENT_MARKS = ['pyvenv.cfg', 'conda-meta']
/** Nobody misses these. */
const LITTER =
  /^(__pycache__|\.DS_Store|\.idea|\.vscode|\.offshoot|\.claude|\.coverage|coverage|.*(cache|\.log|\.pyc|\.tsbuildinfo))$/

/** The checkout's ignored paths, relative to its top: those that its tools need, and the rest. */
export async function sortIgnored(
  git: Git,
  home: string,
  hooks?: string,
): Promise<{ needed: string[]; others: string[] }> {
  const [listed, untracked] = await Promise.all([
    git.list(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']),
    git.list(['ls-files', '-z', '--others', '--exclude-standard']),
  ])
  const names = listed.map((name) => name.replace(/\/$/, '')).filter((name) => !isWithin(home, join(git.cwd, name)))
  const hooksFolder = hooks && resolve(git.cwd, hooks)
  const isNeeded = (name: string) => {
    const path = join(git.cwd, name)
    if (hooksFolder && isWithin(hooksFolder, path)) return true
    return INSTALLED.test(name) || ENVIRONMENT_MARKS.some((mark) => existsSync(join(path, mark)))
  }
  // The hooks may lie deep in an ignored folder.
  const holdsHooks = hooksFolder && names.some((name) => isWithin(join(git.cwd, name), hooksFolder))
  const needed = outermost([...names.filter(isNeeded), ...(holdsHooks ? [relative(git.cwd, hooksFolder)] : [])])
  // Git also lists a folder that merely holds nothing but ignored paths.
  const parents = new Set(names.flatMap(foldersAbove))
  // No snapshot holds a nested repository or an untracked secret file either.
  const withheld = untracked.filter((name) => name.endsWith('/') || isSecretFile(join(git.cwd, name)))
  return {
    needed,
    others: [
      ...withheld,
      ...names.filter((name) => !parents.has(name) && !name.split('/').some((part) => LITTER.test(part))),
    ],
  }
}

export function foldersAbove(name: string): string[] {
  return [...name.matchAll(/[\\/]/g)].map(({ index }) => name.slice(0, index))
}

/** Whether this relative path is one of those, or lies in one. */
export function isAmong(names: Set<string>, name: string): boolean {
  return names.has(name) || foldersAbove(name).some((folder) => names.has(folder))
}

export function outermost(names: string[]): string[] {
  const all = new Set(names)
  return [...all].filter((name) => !foldersAbove(name).some((folder) => all.has(folder)))
}

/** Copies what was surveyed to its place in the worktree, or brings the `earlier` copy there up to date. */
export async function carry(
  source: Survey,
  target: string,
  move: Move,
  earlier: CopyRecord | undefined,
  signal: AbortSignal,
): Promise<string[]> {
  if (leadsThroughLink(target)) throw new Error('it lies behind a link.')
  try {
    await (earlier ? refreshCopy(source, target, earlier) : copyTree(source.path, target, signal))
    return await relocate(source, target, move)
  } catch (error) {
    // Half a copy, or one that leads to the checkout's code, is worse than none.
    await removeAll(target)
    throw error
  }
}
