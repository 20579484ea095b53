// What a program needs in order to run in a worktree, on the worktree's code.
import { delimiter, join, relative, resolve } from 'node:path'
import type { Run } from '../../../protocol/runs'
import { isWithin } from '../../../system/paths'
import type { Parts } from '../../runtime/runtime'
import { ownerOf } from './worktree'

/** They lead into the checkout if Offshoot was started with one of its environments active. */
const SEARCH_PATHS = ['PATH', 'PYTHONPATH', 'NODE_PATH', 'VIRTUAL_ENV', 'CONDA_PREFIX', 'UV_PROJECT_ENVIRONMENT']

/** The environment for a program of this run. Outside a worktree it is `env` itself. */
export function inWorktree(parts: Parts<'store'>, run: Run, env: Record<string, string>): Record<string, string> {
  const checkout = ownerOf(parts, run)?.worktree.checkout
  if (!checkout?.port) return env
  const { path, root, port, pythonPath = [] } = checkout
  const original = resolve(run.project, relative(root, path))
  const moved = (entry: string) => (isWithin(original, entry) ? join(path, relative(original, entry)) : entry)
  const result: Record<string, string> = { ...env, PORT: String(port), OFFSHOOT_PORT_BASE: String(port) }
  for (const name of SEARCH_PATHS) if (env[name]) result[name] = env[name].split(delimiter).map(moved).join(delimiter)
  if (pythonPath.length) result.PYTHONPATH = [result.PYTHONPATH ?? [], pythonPath].flat().join(delimiter)
  return result
}

/** What a confined command must read, and never write, for git to work. */
export function borrowedObjects(parts: Parts<'store'>, run: Run): string[] {
  const worktree = ownerOf(parts, run)?.worktree
  return worktree ? [join(worktree.repository, 'objects')] : []
}

/** What it must write to commit. Where the project is a subfolder, this lies outside it. */
export function ownGitFolder(parts: Parts<'store'>, run: Run): string[] {
  const checkout = ownerOf(parts, run)?.worktree.checkout
  return checkout ? [checkout.gitDir] : []
}
