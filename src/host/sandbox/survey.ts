import { execFile } from 'node:child_process'
import { readFileSync, statSync } from 'node:fs'
import { basename, dirname, resolve } from 'node:path'
import { isEnvFile, RIGHTS_FOLDERS } from '../../system/sensitive-paths'
import { nearestDotGit } from '../files/repository'
import { existing, isGitDirectory } from './policy'

export interface Survey {
  envFiles: string[]
  /** The folders and files that grant rights, and the `.git` files that say where a repository is. */
  rights: string[]
  gitDirectories: string[]
}

const named = (...names: string[]) => ['(', ...names.flatMap((name) => ['-o', '-iname', name]).slice(1), ')']
/** `node_modules` would take most of the time and holds nothing of the user's. */
const QUERY = [
  ...[
    ...named('node_modules', 'objects'),
    '(',
    '-name',
    'node_modules',
    '-o',
    '-path',
    '*/.git/*',
    ')',
    '-prune',
    '-o',
  ],
  ...[...named('.env', '.env.*', '.git', 'HEAD', ...RIGHTS_FOLDERS), '-print0'],
]

/** Finds what needs a mount of its own in these folders, at any depth. It is done for each command, as files come and go. */
export async function survey(folders: string[]): Promise<Survey> {
  const found = await find(folders)
  const withName = (test: (name: string) => boolean) => found.filter((path) => test(basename(path)))
  return {
    // A folder of this name is a Python environment.
    envFiles: existing(withName(isEnvFile)).filter(isFile),
    rights: existing([
      ...withName((name) => RIGHTS_FOLDERS.includes(name)),
      ...withName((name) => name === '.git').filter(isFile),
    ]),
    gitDirectories: withName((name) => name === 'HEAD')
      .map(dirname)
      .filter(isGitDirectory),
  }
}

/** Where git keeps the repository that holds this folder. For a worktree that is far from it. */
export function gitDirectoryOf(folder: string): string[] {
  const dotGit = nearestDotGit(folder)
  if (!dotGit) return []
  const target = isFile(dotGit) && /^gitdir: (.+)/.exec(readFileSync(dotGit, 'utf8'))?.[1]
  return [target ? resolve(dirname(dotGit), target) : dotGit]
}

function isFile(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false
}

function find(folders: string[]): Promise<string[]> {
  return new Promise((done, fail) =>
    execFile('find', [...folders, ...QUERY], { maxBuffer: 16_000_000 }, (error, stdout) => {
      // It exits with 1 after a folder that it cannot enter, and that the command cannot enter either.
      if (error && error.code !== 1) fail(error)
      else done(stdout.split('\0').slice(0, -1))
    }),
  )
}
