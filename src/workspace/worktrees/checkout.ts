// Making a worktree that is ready to run, and removing it. What it starts from, and its work, are the snapshots' business.

import { existsSync } from 'node:fs'
import { cp, mkdir, readdir, realpath, rename, writeFile } from 'node:fs/promises'
import { join, relative, resolve } from 'node:path'
import { messageOf } from '../../protocol/errors'
import type { CallContext } from '../../protocol/peer'
import { listPaths } from '../../protocol/text'
import { isWithin, slashed } from '../../system/paths'
import { isSecretFile } from '../../system/sensitive-paths'
import { entryAt, leadsThroughLink, removeAll } from '../snapshots/files'
import { Git, gitIn, gitOn } from '../snapshots/git'
import { lendSnapshot } from '../snapshots/store'
import { isMachinery, locateCheckout, submodulesOf } from '../snapshots/worktrees'
import { type CopyRecord, copySome, type Survey, survey } from './copy-tree'
import { carry, isAmong, outermost, sortIgnored } from './dependencies'
import { fillFiltered, smudgedEntries, stillEncoded, withAttribute } from './filters'
import type { Filled, WorktreeParams } from './methods'
import { freePorts } from './ports'
import { editableFolders } from './relocate'
import { makeGitFolder, moveWorktreeTo, register, templateOf, unregister } from './repository'
import { dataFolder, Origin } from './spares'

type Request = WorktreeParams<'fillWorktree'>
type Source = Awaited<ReturnType<typeof examine>>

/** For how long the worktrees of one wave share one look at their source. */
const SHARED_MS = 3000

export async function placeWorktree({ userHome, name }: WorktreeParams<'placeWorktree'>) {
  const folder = join(dataFolder(userHome), 'worktrees')
  await mkdir(folder, { recursive: true, mode: 0o700 })
  const path = join(await realpath(folder), name)
  return { path, gitDir: join(path, '.git') }
}

/** All that a worktree takes from the checkout that it is made of, which is the person's or another worktree. */
async function examine({ home, env, project, repository, worktree: { from }, dependencies }: Request) {
  const scope = { home, env }
  const own = await locateCheckout({ ...scope, folder: project })
  // Another worktree's git folder is named outright, since its run may have changed what git would find there.
  const top = from === project || !existsSync(from) ? own.path : resolve(from, relative(project, own.path))
  const location = top === own.path ? own : { path: top, gitDir: join(top, '.git') }
  const personal = Git.at(scope, own.path)
  const [template, git] = await Promise.all([templateOf(personal, repository), gitIn(scope, location)])
  const [{ needed, others }, smudged] = await Promise.all([
    sortIgnored(git, home, template.hooksPath),
    template.hasFilters ? smudgedEntries(git) : new Map(),
  ])
  const surveys = new Map<string, Promise<Survey>>()
  const surveyOf = (name: string) => {
    const found = surveys.get(name) ?? realpath(join(top, name)).then(survey)
    surveys.set(name, found)
    return found
  }
  const pythonPath = editableFolders(own.path, env)
  const isNested = top !== own.path
  return { top, git, isNested, template, needed: dependencies ? needed : [], others, smudged, surveyOf, pythonPath }
}

const STILL_ENCODED =
  "Offshoot does not run the repository's git filters, and the checkout has no copy that git knows to be this version. " +
  'Each is as git stores it, perhaps encrypted. Do not edit it before `git checkout` has made it anew.'

const examined = new Map<string, Promise<Source>>()

function sourceOf(request: Request): Promise<Source> {
  const { wave } = request.worktree
  if (!wave) return examine(request)
  const source = examined.get(wave) ?? examine(request)
  if (!examined.has(wave)) setTimeout(() => examined.delete(wave), SHARED_MS).unref()
  examined.set(wave, source)
  return source
}

/** Uncommitted work shows as staged. */
export async function fillWorktree(request: Request, { signal, progress }: CallContext<string>): Promise<Filled> {
  const { location, worktree, repository, name } = request
  const { path, gitDir } = location
  const source = await sourceOf(request)
  const origin = new Origin(request.userHome, repository, name)
  const git = Git.at(request, path).with({ GIT_DIR: gitDir, GIT_WORK_TREE: path })
  // What an interrupted call left must not pass for a whole copy.
  await removeAll(path)
  await makeRepository(request, source, git)

  const earlier = await origin.takeSpare(path, gitDir)
  for (const copied of earlier.keys()) if (!source.needed.includes(copied)) await removeAll(join(path, copied))
  await withAttribute(gitDir, '-filter', () => git.run(['read-tree', '--reset', '-u', worktree.start]))
  await origin.keepIndex(gitDir)
  const uncopied = source.template.hasFilters ? await fillFiltered(git, gitDir, source.top, source.smudged) : []
  const isIndexed = !uncopied.length
  const root = join(path, worktree.prefix)
  await mkdir(root, { recursive: true })

  const failed: Filled['failed'] = []
  // Other worktrees start from the files as they are on disk.
  const encoded = worktree.branch ? await stillEncoded(git, uncopied, worktree) : []
  if (encoded.length) failed.push({ what: `Decoding ${listPaths(encoded)}`, why: STILL_ENCODED })
  const attempt = (what: string, task: () => Promise<unknown>) => {
    signal.throwIfAborted()
    return task().catch((error) => failed.push({ what: `Copying ${what}`, why: messageOf(error) }))
  }
  if (request.submodules) await attempt('submodules', () => copySubmodules(git, source.top, signal))

  const [sharedLinks, carried] = [[] as string[], new Map<string, Omit<CopyRecord, 'stamp'>>()]
  const bring = async (copied: string) => {
    const target = join(path, copied)
    if (!existsSync(join(source.top, copied)) || (entryAt(target) && !earlier.has(copied))) return
    progress(`Copying ${copied}`)
    const found = await source.surveyOf(copied)
    sharedLinks.push(...(await carry(found, target, { from: source.top, to: path }, earlier.get(copied), signal)))
    carried.set(copied, { digest: found.digest, startedAt: found.startedAt })
  }
  const asked: string[] = []
  for (const written of request.copy) {
    const target = resolve(root, written)
    if (isWithin(root, target)) asked.push(slashed(relative(path, target)))
    else failed.push({ what: `Copying ${written} (worktree.copy)`, why: 'it must be a path inside the project.' })
  }
  const extras = outermost(asked).filter((copied) => !isAmong(new Set(source.needed), copied))
  for (const copied of [...extras, ...source.needed]) await attempt(copied, () => bring(copied))
  signal.throwIfAborted()
  // Only dependencies stay in a spare: the other copies may be secrets.
  await origin.keepCopies(Object.fromEntries([...carried].filter(([copied]) => source.needed.includes(copied))))

  const wanted = new Set([...source.needed, ...extras])
  return {
    failed,
    leftOut: source.others.filter((other) => !isAmong(wanted, other)),
    sharedLinks,
    isIndexed: isIndexed && !extras.length,
    port: await freePorts(request.takenPorts),
    pythonPath: source.pythonPath.map((folder) => join(path, folder)),
  }
}

async function makeRepository(request: Request, source: Source, git: Git): Promise<void> {
  const { location, repository, name, worktree } = request
  await makeGitFolder(location.gitDir, source.template)
  await writeFile(join(location.gitDir, 'HEAD'), `${worktree.head}\n`)
  let borrowed = worktree.head
  if (source.isNested) {
    // It may start on commits that only the other worktree has.
    const theirs = await gitOn(request, repository).text(['rev-list', '--no-walk', '--all'])
    const input = `${worktree.head}\n--not\n${theirs}\n`
    const { output } = await source.git.run(['pack-objects', '-q', '--revs', '--stdout'], { input })
    await git.run(['unpack-objects', '-q'], { input: output })
    const boundary = await git.text(['rev-list', '--boundary', '--stdin'], {
      input: `${worktree.head}\n${theirs.replace(/^(?=.)/gm, '^')}\n`,
    })
    borrowed = boundary ? (/^-(\w+)/m.exec(boundary)?.[1] ?? '') : worktree.head
  }
  if (worktree.branch) {
    await moveWorktreeTo(git, worktree.branch.name, worktree.head)
    borrowed = `ref: refs/heads/${worktree.branch.name}`
  }
  if (borrowed) await register(repository, name, location.gitDir, borrowed)
  await lendSnapshot(request, git, worktree.start, worktree.head)
}

/** As plain files, so that nothing done in the worktree reaches their repositories. */
async function copySubmodules(git: Git, from: string, signal: AbortSignal): Promise<void> {
  if (!existsSync(join(git.cwd, '.gitmodules'))) return
  for (const path of await submodulesOf(git)) {
    const source = join(from, path)
    if (existsSync(source) && !leadsThroughLink(source))
      await copySome(source, join(git.cwd, path), signal, (file) => !isMachinery(file) && !isSecretFile(file))
  }
}

export async function separateWorktree(request: WorktreeParams<'separateWorktree'>) {
  const { location, repository, project, takenPorts } = request
  const [gitDir, draft] = [join(location.path, '.git'), `${location.path}.git`]
  if (!entryAt(gitDir)?.isDirectory()) {
    await removeAll(draft)
    await makeGitFolder(draft, await templateOf(Git.at(request, project), repository))
    // HEAD, the index, and any merge or rebase under way. The old folder stays, and keeps their objects from `git gc`.
    for (const name of await readdir(location.gitDir)) {
      if (['commondir', 'gitdir', 'config.worktree', 'locked'].includes(name) || entryAt(join(draft, name))) continue
      await cp(join(location.gitDir, name), join(draft, name), { recursive: true, preserveTimestamps: true })
    }
    await removeAll(gitDir)
    await rename(draft, gitDir)
  }
  return { gitDir, port: await freePorts(takenPorts) }
}

export async function removeWorktree(request: WorktreeParams<'removeWorktree'>) {
  const { userHome, repository, name, location } = request
  const [origin, git] = [new Origin(userHome, repository, name), gitOn(request, repository)]
  // A worktree that cannot serve again, as one that was never finished, simply goes.
  if (request.keepSpare) await origin.leaveSpare(location.path, git).catch(() => {})
  await Promise.all([removeAll(location.path), origin.remove(), origin.removeSpares({ all: false })])
  await removeAll(location.gitDir)
  await unregister(repository, name)
  // Only worktrees from store format 1 have this ref, and the repository itself may be gone.
  await git.run(['update-ref', '-d', `refs/offshoot/${name}`]).catch(() => {})
  return null
}

export async function removeSpares({ userHome, repository }: WorktreeParams<'removeSpares'>) {
  await new Origin(userHome, repository).removeSpares({ all: true })
  return null
}
