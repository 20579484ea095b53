// A worktree's git. A linked worktree would write its objects and refs to the person's repository, so each has a repository
// of its own, which only reads the person's objects and starts with a copy of their settings, hooks and refs.
import { existsSync } from 'node:fs'
import { cp, mkdir, readdir, realpath, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { removeAll } from '../snapshots/files'
import type { Git } from '../snapshots/git'

/** Settings that describe the person's git folder or checkout, rather than how they work. */
const NOT_INHERITED =
  /^(core\.(worktree|bare|sparsecheckout.*|fsmonitor|splitindex)|index\.sparse|extensions\.(worktreeconfig|refstorage|relativeworktrees)|include(if)?\..*|lfs\.storage)$/
/** The borrowed objects are not its to tidy. */
const OWN_SETTINGS: Setting[] = [
  ['core.bare', 'false'],
  ['gc.auto', '0'],
  ['maintenance.auto', 'false'],
]
const ALWAYS_COPIED = ['hooks', 'info', 'shallow']
/** What git and its large-file stores keep in a git folder. A filter may need anything else, as git-crypt does its keys. */
const GIT_DATA =
  /^([A-Z_]+|objects|refs|reftable|packed-refs|logs|worktrees|modules|lfs|annex|svn|index|sharedindex\..*|config.*|commondir|gitdir|rebase-.*|sequencer|rr-cache|gc\..*|fsmonitor.*|.*\.lock)$/

type Setting = [name: string, value: string | undefined]

/** What a worktree's repository takes over from the person's. */
export interface Template {
  repository: string
  config: string
  /** Lines of `ID NAME`. */
  refs: string[]
  hasFilters: boolean
  hooksPath?: string
}

export async function templateOf(git: Git, repository: string): Promise<Template> {
  const [fields, refs] = await Promise.all([
    git.list(['config', '-z', '--list', '--show-scope']),
    git.text(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/tags', 'refs/remotes']),
  ])
  const settings: Setting[] = []
  let [hasFilters, isConditional] = [false, false]
  let hooksPath: string | undefined
  for (let index = 0; index < fields.length; index += 2) {
    const [scope = '', entry = ''] = fields.slice(index, index + 2)
    const [, name = '', value] = /^([^\n]*)(?:\n(.*))?$/s.exec(entry) ?? []
    // Our own calls switch hooks off, in the scope `command`.
    if (name === 'core.hookspath' && scope !== 'command') hooksPath = value
    hasFilters ||= name.startsWith('filter.')
    // What the global config includes by a repository's path, such as an address for work, would not apply at another.
    isConditional ||= name.startsWith('includeif.gitdir')
    const isOwn = ['local', 'worktree'].includes(scope)
    if ((isOwn || (isConditional && scope === 'global' && !name.startsWith('filter.'))) && !NOT_INHERITED.test(name))
      settings.push([name, value])
  }
  const config = [...settings, ...OWN_SETTINGS].map(written).join('')
  return { repository, config, refs: refs.split('\n').filter(Boolean), hasFilters, hooksPath }
}

function written([name, value]: Setting): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`
  const [, section, subsection, key] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/s.exec(name) ?? []
  const heading = subsection === undefined ? section : `${section} ${quoted(subsection)}`
  return `[${heading}]\n\t${key}${value === undefined ? '' : ` = ${quoted(value)}`}\n`
}

/** Makes all of a git folder but its HEAD and index. */
export async function makeGitFolder(gitDir: string, { repository, config, refs, hasFilters }: Template): Promise<void> {
  for (const name of ['objects/info', 'objects/pack', 'refs', 'info', 'hooks'])
    await mkdir(join(gitDir, name), { recursive: true })
  const isWanted = (name: string) => ALWAYS_COPIED.includes(name) || (hasFilters && !GIT_DATA.test(name))
  const copy = async (name: string) => {
    if (!existsSync(join(repository, name))) return
    // A hook that is a link stays one, and so leads to the worktree's script. Nothing else may lead to the person's files.
    const links = name === 'hooks' ? { verbatimSymlinks: true } : { dereference: true }
    await cp(await realpath(join(repository, name)), join(gitDir, name), {
      recursive: true,
      ...links,
      filter: (path) => !/(\.sample|sparse-checkout)$/.test(path),
    })
  }
  await Promise.all([
    ...(await readdir(repository)).filter(isWanted).map(copy),
    writeFile(join(gitDir, 'config'), config, { mode: 0o600 }),
    writeFile(join(gitDir, 'packed-refs'), refs.map((line) => `${line}\n`).join('')),
    writeFile(join(gitDir, 'objects/info/alternates'), `${join(repository, 'objects')}\n`),
  ])
}

export const entryOf = (repository: string, name: string) => join(repository, 'worktrees', name)

/** Lists a worktree in the person's repository, so that `git gc` there keeps the commit whose objects it borrows. `head` is that commit, or `ref: …`. */
export async function register(repository: string, name: string, gitDir: string, head: string): Promise<void> {
  const entry = entryOf(repository, name)
  await removeAll(entry)
  await mkdir(entry, { recursive: true })
  // Git passes over an entry until it has the last of these.
  for (const [file, text] of Object.entries({ HEAD: head, commondir: '../..', gitdir: gitDir }))
    await writeFile(join(entry, file), `${text}\n`)
}

export function unregister(repository: string, name: string): Promise<void> {
  return removeAll(entryOf(repository, name))
}

/** Puts the worktree's repository on a commit of the person's. Its files and index stay. */
export async function moveWorktreeTo(inside: Git, branch: string, id: string): Promise<void> {
  await inside.run(['update-ref', '--no-deref', `refs/heads/${branch}`, id])
  await inside.run(['symbolic-ref', 'HEAD', `refs/heads/${branch}`])
}
