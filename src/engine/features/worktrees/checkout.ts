import { existsSync } from 'node:fs'
import { mkdir, realpath, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Runtime } from '../../runtime/runtime'
import { stopWatching } from '../changes/tracked'
import { type Isolated, nameOf, worktreesFolder } from './places'
import { gitIn, gitOn, type Location, locateCheckout } from './working-tree'

const refOf = (run: Isolated) => `refs/offshoot/${nameOf(run)}`
const removeAll = (path: string) => rm(path, { recursive: true, force: true, maxRetries: 3 })

/** Git fails on a worktree that another git is halfway through adding. */
function oneAtATime<T>(core: Runtime, { worktree }: Isolated, task: () => Promise<T>): Promise<T> {
  return core.scheduler.files.run(`worktrees of ${worktree.repository}`, task)
}

/** Keeps git from collecting a snapshot and its past while the run's worktree exists. */
export async function keepSnapshot(core: Runtime, run: Isolated, snapshot: string): Promise<void> {
  await (await gitOn(core, run.worktree.repository)).run(['update-ref', refOf(run), snapshot])
}

/** Makes the run's worktree, detached, in place of any that a crash left half made. Uncommitted work shows as staged. */
export async function addCheckout(core: Runtime, run: Isolated): Promise<Location> {
  const { repository, head, start } = run.worktree
  await mkdir(worktreesFolder(core), { recursive: true, mode: 0o700 })
  const path = join(await realpath(worktreesFolder(core)), nameOf(run))
  await removeAll(path)
  const git = await gitOn(core, repository)
  // Forced twice, since one that git was killed while adding is still locked.
  await oneAtATime(core, run, () => git.run(['worktree', 'add', '-ff', '--detach', '--no-checkout', path, head]))
  const { gitDir } = await locateCheckout(core, path)
  // The sandbox locks this file only if it exists.
  await writeFile(join(gitDir, 'config.worktree'), '', { flag: 'a' })
  await keepSnapshot(core, run, start)
  await (await gitIn(core, { path, gitDir })).run(['read-tree', '--reset', '-u', start])
  return { path, gitDir }
}

/** Deletes the run's worktree, whatever it holds. */
export async function removeCheckout(core: Runtime, run: Isolated): Promise<void> {
  const { checkout, repository } = run.worktree
  if (!checkout) return
  core.hosts.release(run.key)
  stopWatching(core, checkout.root)
  await removeAll(checkout.path)
  if (!existsSync(repository)) return
  await oneAtATime(core, run, async () => {
    await removeAll(checkout.gitDir)
    // A ref that stays behind holds on to a little space, and nothing more.
    await (await gitOn(core, repository)).run(['update-ref', '-d', refOf(run)]).catch(() => {})
  })
}
