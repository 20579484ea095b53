import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'

/** The `.git` folder or file of the repository that holds this path, if one does. */
export function nearestDotGit(path: string): string | undefined {
  const candidate = join(path, '.git')
  if (existsSync(candidate)) return candidate
  return dirname(path) === path ? undefined : nearestDotGit(dirname(path))
}
