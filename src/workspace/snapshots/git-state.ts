import { oneLine, plural } from '../../protocol/text'
import { nearestDotGit } from '../files/disk'
import { Git } from './git'

/** A request to the model waits for this, so a huge checkout goes without. */
const LIMITS = { timeout: 2000, maxBuffer: 4_000_000 }
const NAMED_FILES = 5

const underWay = new Map<string, Promise<string>>()

/** Lines for a model. Empty outside a repository. Those who ask at the same time share one look. */
export function gitState(root: string): Promise<string> {
  const state = underWay.get(root) ?? look(root).finally(() => underWay.delete(root))
  underWay.set(root, state)
  return state
}

async function look(root: string): Promise<string> {
  if (!nearestDotGit(root)) return ''
  // Our own environment, since the login shell's is slow to get.
  const git = Git.at({ home: '', env: process.env as Record<string, string> }, root)
  const log = ['log', '-3', '--no-show-signature', '--no-color', '--format=%h %s']
  const status = ['status', '--porcelain', '--branch', '--no-ahead-behind', '--ignore-submodules=all', '--no-renames']
  const [commits, changes] = await Promise.all([
    git.text(log, LIMITS).catch(() => ''),
    git
      .withoutRepoFilters()
      .then((safe) => safe.text(status, LIMITS))
      .catch(() => ''),
  ])
  const [header, ...files] = changes.split('\n')
  const branch = header?.replace(/^## (No commits yet on )?|\.\.\..*/g, '')
  const named = files.slice(0, NAMED_FILES).map((line) => oneLine(line.slice(3), 80))
  const state = files.length
    ? `dirty, with uncommitted changes in ${plural(files.length, 'path')}: ${named.join(', ')}${files.length > NAMED_FILES ? ', …' : ''}`
    : 'clean'
  const recent = commits.split('\n').map((line) => oneLine(line, 90))
  return [
    branch && `Git branch: ${branch}. The working tree is ${state}`,
    commits && `Recent commits:\n${recent.join('\n')}`,
  ]
    .filter(Boolean)
    .join('\n')
}
