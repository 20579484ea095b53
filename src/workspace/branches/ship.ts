// Committing and pushing as the person.
import { existsSync } from 'node:fs'
import { copyFile, readFile, rm, stat, utimes, writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { Refusal } from '../../protocol/errors'
import { listPaths, shellWord } from '../../protocol/text'
import { isSecretFile } from '../../system/sensitive-paths'
import { changesBetween, Git, gitIn, SUBMODULE, withScratch } from '../snapshots/git'
import { filesWithMarkers, withStaged } from '../snapshots/snapshots'
import { entryOf, moveWorktreeTo } from '../worktrees/repository'
import { currentBranch, syncBranch } from './branch'
import { hookQuestion } from './hooks'
import type { BranchParams, Site } from './methods'
import { Person } from './person'

const NO_COMMIT = 'Nothing was committed, and your files are as they were. Git or one of its hooks said:'

/** The branch, and its commit, which is empty before the first. */
async function tipOf(site: Site): Promise<{ branch: string | null; head: string }> {
  const { own } = site
  if (own) return { branch: own.branch, head: await syncBranch({ ...site, own }) }
  const git = await gitIn(site, site.location)
  const head = await git.text(['rev-parse', '--quiet', '--verify', 'HEAD'], { accept: [0, 1] })
  return { branch: await currentBranch(git), head }
}

export async function uncommitted(site: Site) {
  const { branch, head } = await tipOf(site)
  const changes = await withStaged(site, site.location, async ({ git, tree }) =>
    changesBetween(git, head || (await git.text(['mktree'])), tree),
  )
  const files = changes
    .filter(
      ({ path, before, after }) =>
        before || (after?.mode !== SUBMODULE && !isSecretFile(join(site.location.path, path))),
    )
    .map(({ path, before, after }) => ({ path, status: before ? (after ? 'modified' : 'deleted') : 'added' }) as const)
  return { branch, files }
}

/** It stages in an index of its own, so that what else is staged stays so, and a failure leaves no trace. */
export async function commitFiles(site: BranchParams<'commitFiles'>) {
  const { location, own, files, message } = site
  const { head } = await tipOf(site)
  const inGit = (name: string) => join(location.gitDir, name)
  const isMerging = existsSync(inGit('MERGE_HEAD'))
  if (
    ['rebase-merge', 'rebase-apply', 'CHERRY_PICK_HEAD'].some((name) => existsSync(inGit(name))) ||
    (isMerging && !own)
  )
    throw new Refusal(`A merge or rebase is under way in ${location.path}. Finish it with git first.`)
  if (isMerging && (await uncommitted(site)).files.length > files.length)
    throw new Refusal('This commit finishes a merge, so it must hold all the changed files.')
  if (!files.length && !isMerging) throw new Refusal('There is nothing to commit.')
  const marked = await filesWithMarkers({ folder: location.path, files })
  if (marked.length) throw new Refusal(`Nothing was committed: conflicts are still marked in ${listPaths(marked)}.`)
  const ask = await hookQuestion(site, site.guard, 'commit')
  if (ask) return { ask }

  const list = files.map((path) => `${path}\0`).join('')
  const commit = await withScratch(async (scratch) => {
    const index = join(scratch, 'index')
    const person = Person.at(site, { GIT_INDEX_FILE: index })
    // The copy spares git from reading every file. It goes by the index's age to tell which entries it can trust.
    if (existsSync(inGit('index'))) {
      const { atime, mtimeMs } = await stat(inGit('index'))
      await copyFile(inGit('index'), index)
      await utimes(index, atime, Math.floor(mtimeMs / 1000))
    }
    await person.git(['read-tree', ...(head ? ['--reset', head] : ['--empty'])], NO_COMMIT)
    // Not `git add`, which runs git inside nested repositories, under their configs.
    await person.git(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], NO_COMMIT, list)
    const mergeHead = own && isMerging && join(entryOf(site.repository, own.entry), 'MERGE_HEAD')
    if (mergeHead) await writeFile(mergeHead, await readFile(inGit('MERGE_HEAD')))
    try {
      await person.git(['commit', '--quiet', '--cleanup=whitespace', '--file=-'], NO_COMMIT, message)
    } finally {
      if (mergeHead) await rm(mergeHead, { force: true })
    }
    return person.ask('rev-parse', 'HEAD')
  })
  const inside = await gitIn(site, location)
  if (own) await moveWorktreeTo(inside, own.branch, commit)
  if (isMerging) await inside.run(['merge', '--quit'])
  // A hook may have added files of its own.
  const committed = head ? (await changesBetween(inside, head, commit)).map(({ path }) => `${path}\0`).join('') : list
  if (own) await inside.run(['read-tree', '--reset', commit])
  else if (committed)
    await inside
      .with({ GIT_LITERAL_PATHSPECS: '1' })
      .run(['reset', '--quiet', '--pathspec-from-file=-', '--pathspec-file-nul'], { input: committed })
  return { commit }
}

async function remoteFor(person: Person, branch: string): Promise<string> {
  const remotes = (await person.ask('remote')).split('\n').filter(Boolean)
  const settings = [`branch.${branch}.pushRemote`, 'remote.pushDefault', `branch.${branch}.remote`]
  const chosen = await Promise.all(settings.map((name) => person.ask('config', '--get', name)))
  const remote = [...chosen, 'origin', remotes.length === 1 && remotes[0]].find(
    (name) => name && remotes.includes(name),
  )
  if (remote) return remote
  throw new Refusal(
    remotes.length
      ? `It is not clear which remote to push to (${remotes.join(', ')}). Choose one with: git config remote.pushDefault NAME`
      : 'The repository has no remote to push to. Add one with: git remote add origin URL',
  )
}

async function isDefaultBranch(person: Person, remote: string, branch: string): Promise<boolean> {
  const known = await person.ask('symbolic-ref', `refs/remotes/${remote}/HEAD`)
  return known ? known === `refs/remotes/${remote}/${branch}` : ['main', 'master'].includes(branch)
}

export async function pushBranch(site: BranchParams<'pushBranch'>) {
  const branch = site.branch ?? (await tipOf(site)).branch
  if (!branch) throw new Refusal('No branch is checked out, so there is nothing to push. Switch to one first.')
  const person = Person.at(site)
  const remote = await remoteFor(person, branch)
  if (site.forPullRequest && (await isDefaultBranch(person, remote, branch)))
    throw new Refusal(
      `Nothing was pushed: a pull request needs a branch other than ${branch}. Switch to a new one first.`,
    )
  const ask = await hookQuestion(site, site.guard, 'push')
  if (ask) return { ask }

  // A remote's relative path means one from the person's checkout, not from the worktree.
  const url = await person.ask('remote', 'get-url', '--push', '--', remote)
  const top = url.startsWith('.') && (await Git.at(site, site.project).text(['rev-parse', '--show-toplevel']))
  const settings = top ? ['-c', `url.${resolve(top, url)}.insteadOf=${url}`] : []
  const track = (await person.ask('config', '--get', `branch.${branch}.remote`)) ? [] : ['--set-upstream']
  const ref = `refs/heads/${branch}`
  const args = [...settings, 'push', '--porcelain', '--recurse-submodules=no', ...track, '--', remote, `${ref}:${ref}`]
  const { ok, stdout, said } = await person.run('git', args)
  if (ok) return { branch, remote }
  // The worktree's own repository knows no upstream for the branch.
  const pull = `git pull --no-rebase ${[top ? resolve(top, url) : remote, branch].map(shellWord).join(' ')}`
  const why = stdout.includes('\t[rejected]')
    ? `The push was rejected: ${remote} has commits on ${branch} that are not here, and Offshoot never forces. Take them in with this, in ${site.location.path}, then push again:\n  ${pull}`
    : 'The push failed, and your commits are still here. Git, one of its hooks or the remote said:'
  throw new Refusal(`${why}\n${said}`)
}
