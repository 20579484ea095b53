// Spares: the tracked files and dependencies of removed worktrees, kept for the next ones. Nothing in a spare is trusted:
// git checks the tracked files against the index that the worktree began with, and `refreshCopy` checks the rest.
import { randomUUID } from 'node:crypto'
import { readdirSync, readFileSync, renameSync, statSync } from 'node:fs'
import { cp, mkdir, readdir, rename, statfs, utimes, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { platform } from '../../system/platform'
import { entryAt, hashOf, inSlices, removeAll } from '../snapshots/files'
import type { Git } from '../snapshots/git'
import type { CopyRecord } from './copy-tree'
import { foldersAbove } from './dependencies'

const MAX_SPARES = 16
const MAX_AGE_MS = 86_400_000
const MIN_FREE_BYTES = 5_000_000_000

type Records = Record<string, Omit<CopyRecord, 'stamp'>>

export const dataFolder = (userHome: string) => join(userHome, platform.dataFolder)
const sparesFolder = (userHome: string) => join(dataFolder(userHome), 'spares')
const namesIn = (folder: string) => readdir(folder).catch(() => [])

/**
 * What is known of how one worktree began, in a folder that its commands cannot write: `index`, and `copies.json`, whose
 * time is that at which the copies were finished. As a spare, that folder gets another name and also holds `files`.
 */
export class Origin {
  private readonly folder: string
  private readonly prefix: string

  constructor(
    private readonly userHome: string,
    repository: string,
    name = '',
  ) {
    this.folder = join(dataFolder(userHome), 'origins', name)
    this.prefix = `${hashOf(repository).slice(0, 16)}-`
  }

  /** Moves a spare's files into a new worktree, if there is one. Resolves with the copies among them. */
  async takeSpare(path: string, gitDir: string): Promise<Map<string, CopyRecord>> {
    await removeAll(this.folder)
    await mkdir(this.folder, { recursive: true, mode: 0o700 })
    for (const spare of await this.spares()) {
      // Of all who try, in any process, one succeeds.
      if (await rename(spare, this.folder).catch(() => true)) continue
      moveContents(join(this.folder, 'files'), path)
      await rename(join(this.folder, 'index'), join(gitDir, 'index'))
      await removeAll(join(this.folder, 'files'))
      const stamp = join(this.folder, 'earlier.json')
      await rename(join(this.folder, 'copies.json'), stamp)
      return new Map(Object.entries(recordsIn(stamp)).map(([name, record]) => [name, { ...record, stamp }]))
    }
    return new Map()
  }

  /** Git goes by an index's own time to tell which entries it can trust. */
  keepIndex(gitDir: string): Promise<void> {
    return cp(join(gitDir, 'index'), join(this.folder, 'index'), { preserveTimestamps: true })
  }

  keepCopies(records: Records): Promise<void> {
    return writeFile(join(this.folder, 'copies.json'), JSON.stringify(records))
  }

  /** Takes what another worktree could use out of this one. `git` is any git of the repository. */
  async leaveSpare(path: string, git: Git): Promise<void> {
    const stamp = join(this.folder, 'copies.json')
    const { bavail, bsize } = await statfs(path)
    // A disk that keeps whole seconds cannot tell a change from the copy just before it.
    const hasFineClock = statSync(stamp).mtimeMs % 1000 !== 0
    if (!hasFineClock || bavail * bsize < MIN_FREE_BYTES || (await this.spares()).length >= MAX_SPARES) return
    const tracked = await git.with({ GIT_INDEX_FILE: join(this.folder, 'index') }).list(['ls-files', '-z'])
    const files = join(this.folder, 'files')
    await mkdir(files)
    moveContents(path, files)
    await keepOnly(files, new Set(tracked), new Set(Object.keys(recordsIn(stamp))))
    await utimes(this.folder, new Date(), new Date())
    await mkdir(sparesFolder(this.userHome), { recursive: true, mode: 0o700 })
    await rename(this.folder, join(sparesFolder(this.userHome), this.prefix + randomUUID()))
  }

  remove(): Promise<void> {
    return removeAll(this.folder)
  }

  /** Removes the spares of any repository that have lain for a day, and with `all` every one of this repository. */
  async removeSpares({ all }: { all: boolean }): Promise<void> {
    const folder = sparesFolder(this.userHome)
    for (const name of await namesIn(folder)) {
      const isOld = Date.now() - (entryAt(join(folder, name))?.mtimeMs ?? 0) > MAX_AGE_MS
      if (!isOld && !(all && name.startsWith(this.prefix))) continue
      // Under another name nobody takes it while it is half gone.
      const doomed = join(folder, `old-${randomUUID()}`)
      if (!(await rename(join(folder, name), doomed).catch(() => true))) await removeAll(doomed)
    }
  }

  private async spares(): Promise<string[]> {
    const folder = sparesFolder(this.userHome)
    return (await namesIn(folder)).filter((name) => name.startsWith(this.prefix)).map((name) => join(folder, name))
  }
}

const recordsIn = (file: string): Records => JSON.parse(readFileSync(file, 'utf8'))

/** Not the folder itself, which would take along a terminal that is still open in it. */
function moveContents(from: string, to: string): void {
  for (const name of readdirSync(from)) if (name !== '.git') renameSync(join(from, name), join(to, name))
}

async function keepOnly(top: string, files: Set<string>, copies: Set<string>): Promise<void> {
  const folders = new Set([...files, ...copies].flatMap(foldersAbove))
  const [pending, unwanted] = [[''], [] as string[]]
  await inSlices(pending, (folder) => {
    for (const entry of readdirSync(join(top, folder), { withFileTypes: true })) {
      const name = folder + entry.name
      if (name.includes('\ufffd')) throw new Error('A name that is not UTF-8 could not be removed.')
      if (entry.isDirectory() && folders.has(name)) pending.push(`${name}/`)
      else if (copies.has(name) ? entry.isSymbolicLink() : entry.isDirectory() || !files.has(name)) unwanted.push(name)
    }
  })
  for (const name of unwanted) await removeAll(join(top, name))
}
