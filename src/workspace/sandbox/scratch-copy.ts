// A copy of a folder in which a read-only run's commands may write. Bubblewrap 0.8 has no overlays.
import { constants, lstatSync, mkdirSync, readdirSync, readlinkSync, symlinkSync } from 'node:fs'
import { copyFile, utimes } from 'node:fs/promises'
import { dirname, join, relative, sep } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { isSecretFile } from '../../system/sensitive-paths'
import { clearWay } from './home'

const MAX_ENTRIES = 100_000
const MAX_BYTES = 2 ** 30
export const COPY_LIMITS = '100,000 files or 1 GB'
/** Where the real packages show, inside the copy's `node_modules`. It ends in that name so that they find each other. */
const PACKAGES = join('.installed', 'node_modules')
const CACHES = /^\.(cache|vite.*|tmp)$/

export interface Copy {
  original: string
  folder: string
  /** What is too large to copy and seldom written: real folders, each to be shown read-only at `inner`. */
  shared: { source: string; inner: string }[]
  release(): void
}

type Entry = { kind: 'folder' } | { kind: 'link'; target: string } | { kind: 'file'; changed: number; modified: number }
/** By the path inside the folder. A folder comes before what it holds. */
type Listing = Map<string, Entry>

/** Made on first use. Later only what changed in the original is copied again, so that what commands built stays. */
export class ScratchCopy {
  private current = { folder: '', listing: new Map() as Listing, users: 0 }
  private count = 0
  private turn: Promise<unknown> = Promise.resolve()

  constructor(
    private readonly original: string,
    private readonly place: string,
  ) {}

  /** Undefined if the folder is too large. */
  take(leftOut: string[]): Promise<Copy | undefined> {
    const taken = this.turn.then(() => this.refresh(leftOut))
    this.turn = taken.catch(() => {})
    return taken
  }

  private async refresh(leftOut: string[]): Promise<Copy | undefined> {
    const found = await list(this.original, leftOut)
    if (!found) return undefined
    const { listing, shared } = found
    const { folder, users, listing: earlier } = this.current
    // We never write where a running command could swap a folder for a link meanwhile.
    if (!folder || (users > 0 && differences(earlier, listing).length > 0)) {
      this.current = { folder: join(this.place, String(++this.count)), listing: new Map(), users: 0 }
      mkdirSync(this.current.folder, { recursive: true })
    }
    const { current } = this
    for (const inner of differences(current.listing, listing)) await this.copy(inner, listing.get(inner))
    current.listing = listing
    current.users++
    return { original: this.original, folder: current.folder, shared, release: () => void current.users-- }
  }

  private async copy(inner: string, entry: Entry | undefined): Promise<void> {
    const path = clearWay(this.current.folder, inner, entry?.kind === 'folder' ? 'folder' : undefined)
    if (entry?.kind === 'link') symlinkSync(entry.target, path)
    if (entry?.kind !== 'file') return
    try {
      await copyFile(join(this.original, inner), path, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL)
      await utimes(path, entry.modified / 1000, entry.modified / 1000)
    } catch (error) {
      if (!isOutOfReach(error)) throw error
    }
  }
}

const isOutOfReach = (error: unknown) => /^(ENOENT|EACCES|ENOTDIR)$/.test((error as NodeJS.ErrnoException).code ?? '')
const stamp = (entry?: Entry) =>
  entry?.kind === 'file' ? entry.changed : entry?.kind === 'link' ? entry.target : entry?.kind

/** What is gone, the innermost first, and then what is new or changed. */
function differences(before: Listing, now: Listing): string[] {
  const gone = [...before.keys()].filter((inner) => !now.has(inner)).reverse()
  return [...gone, ...[...now.keys()].filter((inner) => stamp(before.get(inner)) !== stamp(now.get(inner)))]
}

async function list(root: string, leftOut: string[]) {
  const listing: Listing = new Map()
  const shared: Copy['shared'] = []
  /** `packages` is the `node_modules` that it lies in. That stays writable for caches, with a link for each package. */
  const folders: { folder: string; packages?: string }[] = [{ folder: '' }]
  let bytes = 0

  function visit(inner: string, name: string, packages: string | undefined): void {
    const source = root + sep + inner
    if (leftOut.includes(source) || (packages && CACHES.test(name))) return
    const stats = lstatSync(source, { throwIfNoEntry: false })
    if (stats?.isSymbolicLink()) listing.set(inner, { kind: 'link', target: readlinkSync(source) })
    else if (stats?.isFile() && !isSecretFile(source)) {
      bytes += stats.size
      listing.set(inner, { kind: 'file', changed: stats.ctimeMs, modified: stats.mtimeMs })
    } else if (stats?.isDirectory()) {
      if (packages && !/^(@|\.bin$)/.test(name)) {
        const target = relative(dirname(inner), join(packages, PACKAGES, relative(packages, inner)))
        listing.set(inner, { kind: 'link', target })
      } else if (name === '.git' || lstatSync(join(source, 'pyvenv.cfg'), { throwIfNoEntry: false })) {
        shared.push({ source, inner })
      } else {
        listing.set(inner, { kind: 'folder' })
        if (name === 'node_modules') shared.push({ source, inner: join(inner, PACKAGES) })
        folders.push({ folder: inner, packages: name === 'node_modules' ? inner : packages })
      }
    }
  }

  for (const [index, { folder, packages }] of folders.entries()) {
    for (const name of inReach(() => readdirSync(join(root, folder))) ?? [])
      inReach(() => visit(folder ? folder + sep + name : name, name, packages))
    if (listing.size > MAX_ENTRIES || bytes > MAX_BYTES) return undefined
    // The host carries other runs too.
    if (index % 100 === 99) await setImmediate()
  }
  return { listing, shared }
}

function inReach<T>(look: () => T): T | undefined {
  try {
    return look()
  } catch (error) {
    if (isOutOfReach(error)) return undefined
    throw error
  }
}
