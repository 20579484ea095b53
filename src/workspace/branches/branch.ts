// A conversation's branch. It exists twice: in the worktree's repository, where the agent may commit, and in the person's,
// which follows that one and is where the person's commits are made.
import { existsSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { Refusal } from '../../protocol/errors'
import { listPaths, oneLine } from '../../protocol/text'
import { entryAt } from '../snapshots/files'
import { commit, Git, gitIn, gitOn, merge } from '../snapshots/git'
import { switchSnapshot, takeSnapshot, withStaged } from '../snapshots/snapshots'
import { retain, type StoreScope, storeGit } from '../snapshots/store'
import { leftOutSince } from '../snapshots/worktrees'
import { entryOf, moveWorktreeTo, register } from '../worktrees/repository'
import type { BranchParams, OwnSite } from './methods'
import { Person } from './person'

const ANSWERS = { accept: [0, 1] }

const commitOf = (git: Git, name: string) =>
  git.text(['rev-parse', '--quiet', '--verify', '--end-of-options', `${name}^{commit}`], { accept: [0, 1, 128] })

const isAncestor = async (git: Git, older: string, newer: string) =>
  (await git.run(['merge-base', '--is-ancestor', older, newer], ANSWERS)).code === 0

export const currentBranch = async (git: Git) =>
  (await git.text(['symbolic-ref', '--quiet', 'HEAD'], ANSWERS)).replace('refs/heads/', '') || null

/** What `files` changes in the commit `from`, made to the commit `onto` instead. */
async function carry(scope: StoreScope, files: string, from: string, onto: string, parents: string[]) {
  const git = await storeGit(scope).withoutRepoFilters()
  // The store does not keep the repository's commits, so none may be a snapshot's parent.
  const common = await commit(git, `${from}^{tree}`, [])
  const side = (of: string) => commit(git, `${of}^{tree}`, [common])
  const ours = await side(files)
  const { tree, conflicts } = await merge(git, ours, await side(onto))
  return { ours, snapshot: await retain(scope, git, await commit(git, tree, parents)), conflicts }
}

async function freeName(git: Git, wanted: string, orSimilar: boolean): Promise<string> {
  const isValid =
    !/^-|^(HEAD|@)$|\0/.test(wanted) && !(await git.run(['check-ref-format', `refs/heads/${wanted}`], ANSWERS)).code
  if (!isValid) throw new Refusal(`"${oneLine(wanted, 200)}" is not a valid branch name. Use one such as fix/retries.`)
  // Git would take such a branch for the one that the person means by that name.
  const remotes = (await git.text(['remote'])).split('\n')
  const reserved = ['refs', 'heads', 'remotes', 'tags', ...remotes].find((name) => wanted.startsWith(`${name}/`))
  if (reserved && !orSimilar)
    throw new Refusal(`A branch name that begins with ${reserved}/ would be ambiguous to git. Leave that part out.`)
  const refs = await git.text(['for-each-ref', '--format=%(refname)', 'refs/heads', 'refs/remotes'])
  const taken = refs.split('\n').map((ref) => ref.replace(/^refs\/(heads|remotes\/[^/]+)\//, ''))
  const rivalOf = (name: string) =>
    taken.find((other) => other === name || other.startsWith(`${name}/`) || name.startsWith(`${other}/`))
  const rival = rivalOf(wanted)
  if (!rival) return wanted
  if (!orSimilar) throw new Refusal(`The name ${wanted} is in use: the branch ${rival} already exists. Choose another.`)
  // No number helps where a branch has the name of one of its folders.
  if (taken.some((other) => wanted.startsWith(`${other}/`))) return freeName(git, wanted.replaceAll('/', '-'), true)
  let number = 2
  while (rivalOf(`${wanted}-${number}`)) number++
  return `${wanted}-${number}`
}

export async function createBranch(
  request: BranchParams<'createBranch'>,
): Promise<Record<'name' | 'base' | 'head' | 'start', string>> {
  const { location, repository, withUncommitted, orSimilar } = request
  const git = await gitIn(request, location)
  const name = await freeName(git, request.name, orSimilar)
  const head = await commitOf(git, request.base || 'HEAD')
  if (!head && request.base)
    throw new Refusal(`There is no branch, tag or commit "${oneLine(request.base, 200)}" to start from.`)
  if (!head) throw new Refusal('The repository has no commit to start a branch from. Make a first commit.')
  const base =
    request.base && request.base !== 'HEAD' ? request.base : ((await currentBranch(git)) ?? head.slice(0, 12))
  const now = withUncommitted && (await takeSnapshot({ ...request, ancestry: { parents: [], ifKept: [] } }))
  const { snapshot: start, conflicts } = await carry(
    request,
    now ? now.snapshot : head,
    now ? now.head : head,
    head,
    [],
  )
  if (conflicts.length)
    throw new Refusal(`Your uncommitted work conflicts with ${base} in: ${listPaths(conflicts)}. Start without it.`)
  try {
    await gitOn(request, repository).run([
      'update-ref',
      '-m',
      `branch: Created from ${base}`,
      `refs/heads/${name}`,
      head,
      '',
    ])
  } catch (error) {
    // Another process may just have taken the name.
    if (await commitOf(git, `refs/heads/${name}`)) return createBranch(request)
    throw error
  }
  return { name, base, head, start }
}

export async function reopenBranch(request: BranchParams<'reopenBranch'>) {
  const { name, head, start, files, repository } = request
  const [git, ref] = [gitOn(request, repository), `refs/heads/${name}`]
  const holder = await Git.at(request, request.project).text(['for-each-ref', '--format=%(worktreepath)', ref])
  if (holder)
    throw new Refusal(`The branch ${name} is checked out in ${holder}. Switch to another branch there, then try again.`)
  const tip = await commitOf(git, ref)
  if (!tip) await git.run(['update-ref', ref, head, ''])
  const { snapshot, conflicts } = await carry(request, files ?? head, head, tip || head, [files ?? start])
  if (conflicts.length)
    throw new Refusal(
      `New commits on ${name} conflict with this conversation's uncommitted work in: ${listPaths(conflicts)}. ` +
        'Bring that work into your checkout, or discard it, then try again.',
    )
  return { head: tip || head, start: snapshot }
}

export async function syncBranch(site: OwnSite): Promise<string> {
  const { repository, location, own } = site
  const [inside, personal, ref] = [await gitIn(site, location), gitOn(site, repository), `refs/heads/${own.branch}`]
  const [head, named, known] = await Promise.all([
    commitOf(inside, 'HEAD'),
    commitOf(inside, ref),
    commitOf(personal, ref),
  ])
  // An agent may have gone on under another name, or only be looking at another commit.
  const tip = !named || (head && head !== named && (await isAncestor(inside, named, head))) ? head : named
  if (!tip) throw new Refusal(`The worktree in ${location.path} no longer has the branch ${own.branch}.`)
  if (tip !== known) {
    const input = `${tip}\n^${known || own.baseCommit}\n`
    const pack = await inside.run(['pack-objects', '-q', '--revs', '--stdout'], { input })
    await personal.run(['unpack-objects', '-q', '--strict'], { input: pack.output })
    await personal.run(['update-ref', '--create-reflog', '-m', 'offshoot: commits from the worktree', ref, tip, known])
  }
  if (!existsSync(entryOf(repository, own.entry))) await register(repository, own.entry, location.gitDir, `ref: ${ref}`)
  return tip
}

/** The base's newest commit. If it follows a remote's branch, that is fetched, and counts if it is ahead. */
async function latestOf(site: OwnSite, base: string): Promise<string> {
  const [person, git] = [new Person(site, site.project), Git.at(site, site.project)]
  const fullName = (name: string) =>
    person.ask('rev-parse', '--verify', '--symbolic-full-name', '--end-of-options', name)
  const tracking = (await fullName(`${base}@{upstream}`)) || (await fullName(base))
  const [, remote, name] = /^refs\/remotes\/([^/]+)\/(.+)$/.exec(tracking) ?? []
  // Offline, what was fetched before is the best there is.
  if (remote)
    await person.run('git', ['fetch', '--no-recurse-submodules', '--', remote, `refs/heads/${name}`], '', 60_000)
  const [local, fetched] = await Promise.all([commitOf(git, base), remote && commitOf(git, tracking)])
  if (!local) throw new Refusal(`The base, ${base}, no longer exists.`)
  return fetched && (await isAncestor(git, local, fetched)) ? fetched : local
}

export async function mergeBase(site: BranchParams<'mergeBase'>) {
  const { location, own, base } = site
  const mergeHead = join(location.gitDir, 'MERGE_HEAD')
  if (entryAt(mergeHead)) throw new Refusal('An earlier merge is not finished. Commit it first.')
  const [head, latest] = [await syncBranch(site), await latestOf(site, base)]
  const personal = await gitOn(site, site.repository).withoutRepoFilters()
  const commits = Number(await personal.text(['rev-list', '--count', `${head}..${latest}`]))
  if (!commits) return { commits, conflicts: [] }

  const files = await takeSnapshot({ ...site, ancestry: { parents: [], ifKept: [] } })
  const common = (await personal.text(['merge-base', head, latest], ANSWERS)) || own.baseCommit
  const { ours, snapshot, conflicts } = await carry(site, files.snapshot, common, latest, [])
  if (conflicts.length && !site.markConflicts) return { commits, conflicts }

  const committed = await merge(personal, head, latest)
  let next: string | undefined
  if (await isAncestor(personal, head, latest)) next = latest
  else if (!committed.conflicts.length) {
    const person = new Person(site, site.project)
    const sign = (await person.ask('config', '--bool', 'commit.gpgSign')) === 'true' ? ['-S'] : []
    const args = ['commit-tree', ...sign, '-p', head, '-p', latest, committed.tree]
    next = await person.git(args, 'Nothing was merged.', `Merge ${base} into ${own.branch}\n`)
  }
  const start = (await carry(site, site.start, own.baseCommit, latest, [site.start])).snapshot
  await switchSnapshot({ ...site, from: ours, to: snapshot })
  const inside = await gitIn(site, location)
  await inside.run(['read-tree', '--reset', next ?? committed.tree])
  // Commits that conflict are joined by the next commit, whoever makes it.
  if (next) await moveWorktreeTo(inside, own.branch, next)
  else await writeFile(mergeHead, `${latest}\n`, { flag: 'wx' })
  return { commits, conflicts, moved: { baseCommit: latest, start } }
}

export function madeLeftOut({ checkout, ...scope }: BranchParams<'madeLeftOut'>) {
  return withStaged(scope, checkout, ({ git }) => leftOutSince(git, checkout.readyAt ?? 0))
}
