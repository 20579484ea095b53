// The snapshot store: a private git directory for each project, outside the person's `.git`. It owns where objects are
// kept, and nothing of how a checkout is made.
//
// A snapshot borrows from the person's repository only what its HEAD holds. All else is copied here, as loose objects.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { basename, delimiter, dirname, join } from 'node:path'
import { hashOf } from './files'
import { Git } from './git'
import type { GitScope, Location } from './methods'

const SHA1_LENGTH = 40
const SHA256_CONFIG = '[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n'

/** `repository` is the common git folder of the person's checkout. */
export type StoreScope = GitScope & { repository: string }

/** The store of a project's folder, or of its git folder. It is made if need be. */
export function storeOf(home: string, folder: string): string {
  const project = basename(folder) === '.git' ? dirname(folder) : folder
  const store = join(home, 'snapshots', hashOf(project).slice(0, 16))
  if (existsSync(join(store, 'HEAD'))) return store
  for (const name of ['objects', 'refs/recent']) mkdirSync(join(store, name), { recursive: true, mode: 0o700 })
  writeFileSync(join(store, 'HEAD'), 'ref: refs/heads/main\n')
  return store
}

/** The object folders that together hold every snapshot of a repository. */
function objectFolders({ home, repository }: Omit<StoreScope, 'env'>): [own: string, borrowed: string] {
  return [join(storeOf(home, repository), 'objects'), join(repository, 'objects')]
}

/** Makes git write its objects to the store, and read those of the repository and of `others` too. */
function onStore(git: Git, scope: StoreScope, others: string[] = []): Git {
  const [own, borrowed] = objectFolders(scope)
  const alternates = [borrowed, ...others].filter(existsSync).map((path) => JSON.stringify(path))
  return git.with({ GIT_OBJECT_DIRECTORY: own, GIT_ALTERNATE_OBJECT_DIRECTORIES: alternates.join(delimiter) })
}

/** For work on snapshots alone. */
export function storeGit(scope: StoreScope): Git {
  return onStore(Git.at(scope, scope.repository).with({ GIT_DIR: scope.repository }), scope)
}

/** For work between snapshots and a checkout's files. Names the git folder, since a run can rewrite its `.git` file. */
export function storeGitIn(scope: StoreScope, { path, gitDir }: Location): Promise<Git> {
  const git = Git.at(scope, path).with({ GIT_DIR: gitDir, GIT_WORK_TREE: path })
  return onStore(git, scope, [join(gitDir, 'objects')]).withoutRepoFilters()
}

/** The objects of a snapshot's files that the commit `base` lacks. */
async function objectsBeyond(git: Git, snapshot: string, base: string): Promise<string[]> {
  const range = [`${snapshot}^{tree}`, `^${base}^{tree}`]
  const listed = await git.text(['rev-list', '--objects', '--no-object-names', '--ignore-missing', ...range, '--'])
  return listed.split('\n').filter(Boolean)
}

async function copyObjects(from: Git, to: Git, ids: string[]): Promise<void> {
  if (!ids.length) return
  const pack = await from.run(['pack-objects', '-q', '--stdout', '--window=0'], { input: `${ids.join('\n')}\n` })
  await to.run(['unpack-objects', '-q'], { input: pack.output })
}

export const objectPath = (store: string, id: string) => join(store, 'objects', id.slice(0, 2), id.slice(2))

/** Makes a new snapshot outlast `git gc` in the repository, and the checkout that `git` read it from. */
export async function retain(scope: StoreScope, git: Git, snapshot: string): Promise<string> {
  const store = storeOf(scope.home, scope.repository)
  // A clean-up spares all that has a ref, and removes the refs that the engine has no more use for.
  writeFileSync(join(store, 'refs/recent', snapshot), `${snapshot}\n`)
  if (snapshot.length > SHA1_LENGTH) writeFileSync(join(store, 'config'), SHA256_CONFIG)
  await takeOver(scope, git, await objectsBeyond(git.with({ GIT_DIR: scope.repository }), snapshot, 'HEAD'))
  return snapshot
}

/** Store format 1 kept its snapshots in the repository, under a ref that goes with the worktree. */
export async function retainPast(scope: StoreScope, git: Git, snapshot: string): Promise<void> {
  const options = ['--objects', '--no-object-names', '--ignore-missing', snapshot, '^HEAD', '^HEAD^{tree}', '--']
  const listed = await git.with({ GIT_DIR: scope.repository }).text(['rev-list', ...options])
  await takeOver(scope, git, listed.split('\n').filter(Boolean))
}

function takeOver(scope: StoreScope, git: Git, ids: string[]): Promise<void> {
  const store = storeOf(scope.home, scope.repository)
  const borrowed = ids.filter((id) => !existsSync(objectPath(store, id)))
  return copyObjects(git, storeGit(scope).with({ GIT_ALTERNATE_OBJECT_DIRECTORIES: '' }), borrowed)
}

/** Gives a checkout's own git what it needs to show a snapshot on top of the commit `head`, with no access to the store. */
export async function lendSnapshot(scope: StoreScope, checkout: Git, snapshot: string, head: string): Promise<void> {
  const git = storeGit(scope)
  await copyObjects(git, checkout, [snapshot, ...(await objectsBeyond(git, snapshot, head))])
}

/** Lets git list a folder that has no repository. */
export function emptyRepository(home: string): string {
  return storeOf(home, home)
}
