import { spawn } from 'node:child_process'
import { existsSync, statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { isWithin } from '../../system/paths'
import { isSecretFile, RIGHTS_NAMES, SECRET_FILE_GLOBS, smallText } from '../../system/sensitive-paths'
import { nearestDotGit } from '../files/disk'
import { existing, isGitDirectory, type Policy } from './policy'

export interface Survey {
  secretFiles: string[]
  /** The folders and files that grant rights, and the `.git` files that say where a repository is. */
  rights: string[]
  gitDirectories: string[]
}

/** `node_modules` would take most of the time and holds nothing of the user's. */
const QUERY = [
  '(',
  '-name',
  'node_modules',
  '-o',
  '-name',
  'objects',
  '-path',
  '*/.git/*',
  ')',
  '-prune',
  '-o',
  '-print0',
]
const asPattern = (glob: string) => `^${glob.replaceAll('.', '\\.')}$`.replace(/^\^\*|\*\$$/g, '').replaceAll('*', '.*')
/** Names are matched here, all at once. `find` tries one pattern after another, which takes several times as long as its walk. */
const OF_INTEREST = new RegExp([...SECRET_FILE_GLOBS, '.git', 'HEAD', ...RIGHTS_NAMES].map(asPattern).join('|'), 'is')

/** A folder that the person opened may be their whole home, so secret files are sought only this far into it. */
const VISIBLE_DEPTH = 5

/** Finds what needs guarding among all that a command sees. It is done for each command, as files come and go. */
export async function surveyView(
  { checkout, shown }: { checkout: string; shown: string[] },
  { writable, visible = [] }: Policy,
): Promise<Survey> {
  const opened = existing(visible).filter((path) => shown.includes(path))
  const [own, beyond] = await Promise.all([survey(existing([checkout, ...writable])), survey(opened, VISIBLE_DEPTH)])
  return { ...own, secretFiles: [...own.secretFiles, ...beyond.secretFiles].filter((path) => !visible.includes(path)) }
}

async function survey(folders: string[], depth?: number): Promise<Survey> {
  const found = folders.length > 0 ? await find([...folders, ...(depth ? ['-maxdepth', String(depth)] : [])]) : []
  const withName = (test: (name: string) => boolean) => found.filter((path) => test(basename(path)))
  return {
    // A folder of this name is a Python environment.
    secretFiles: existing(found.filter(isSecretFile)).filter(isFile),
    rights: existing([
      ...withName((name) => RIGHTS_NAMES.includes(name)),
      ...withName((name) => name === '.git').filter(isFile),
    ]),
    gitDirectories: withName((name) => name === 'HEAD')
      .map(dirname)
      .filter(isGitDirectory),
  }
}

export interface Repository {
  /** The top of the checkout. */
  top: string
  /** The checkout's git directory, and the one that it shares with other worktrees. Both may be far from it. */
  own: string
  common: string
}

/** The repository that holds this path. */
export function repositoryOf(path: string): Repository | undefined {
  const dotGit = nearestDotGit(path)
  if (!dotGit) return undefined
  const top = dirname(dotGit)
  const pointer = (file: string) =>
    smallText(file)
      .replace(/^gitdir: /, '')
      .trim()
  const [own] = existing([resolve(top, pointer(dotGit) || '.git')]).filter(isGitDirectory)
  if (!own) return undefined
  const [common] = existing([resolve(own, pointer(join(own, 'commondir')))]).filter(isGitDirectory)
  return common && belongsTo({ top, own, common }) ? { top, own, common } : undefined
}

/** A command can plant a `.git` that points at another project's repository, which must not be shown to the next one. */
function belongsTo({ top, own, common }: Repository): boolean {
  if (existing([top]).some((real) => isWithin(real, common))) return true
  const leadsHere = (path: string) => existing([resolve(own, path), top]).length === 1 && existsSync(resolve(own, path))
  if (own !== common) return isWithin(common, own) && leadsHere(dirname(smallText(join(own, 'gitdir')).trim()))
  const settings = smallText(join(own, 'config'))
  const checkout = /^\s*worktree\s*=\s*"?([^"\r\n]+)/m.exec(settings)?.[1]
  // A submodule's repository names its checkout. One made with `--separate-git-dir` does not.
  return checkout ? leadsHere(checkout) : basename(own) !== '.git' && !/^\s*bare\s*=\s*true/m.test(settings)
}

function isFile(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false
}

function find(where: string[]): Promise<string[]> {
  const child = spawn('find', [...where, ...QUERY], { stdio: ['ignore', 'pipe', 'ignore'] })
  const found: string[] = []
  let unfinished = ''
  child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
    const paths = (unfinished + chunk).split('\0')
    unfinished = paths.pop() ?? ''
    for (const path of paths) if (OF_INTEREST.test(path.slice(path.lastIndexOf('/') + 1))) found.push(path)
  })
  return new Promise((done, fail) =>
    child.on('error', fail).on('close', (code, signal) => {
      // It exits with 1 after a folder that it cannot enter, and that the command cannot enter either.
      if (code === 0 || code === 1) done(found)
      else fail(new Error(`The search for secret files ended with ${signal ?? code}.`))
    }),
  )
}
