// Copies of single files in the store, byte for byte: which files get one, and saving and reading them.
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, readlinkSync, type Stats, statfsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { deflateSync, inflateSync } from 'node:zlib'
import { FOLDER, type Version } from '../../protocol/snapshots'
import { writeAtomic } from '../../system/atomic-write'
import { holdsKey } from '../../system/key-digests'
import { isWithin } from '../../system/paths'
import { CREDENTIAL_PATHS, isSecretFile } from '../../system/sensitive-paths'
import { entryAt, hashOf, inSlices, MAX_SAVED_BYTES, signatureOf, syncToDisk } from './files'
import type { CopyScope, Params } from './methods'
import { objectPath, storeOf } from './store'

/** Copies leave this much of the disk free, or a tenth of a small one. */
const RESERVED_BYTES = 500_000_000
/** Compressing more would hold up the model streams of this process. */
const MAX_COMPRESSED_BYTES = 1_000_000

const headerOf = (content: Buffer) => Buffer.from(`blob ${content.length}\0`)
export const blobId = (content: Buffer) => createHash('sha1').update(headerOf(content)).update(content).digest('hex')

export function contentOf(path: string, stats: Stats): Buffer | undefined {
  try {
    return stats.isSymbolicLink() ? readlinkSync(path, 'buffer') : readFileSync(path)
  } catch {
    return undefined // Unreadable, or just gone.
  }
}

export function readJson<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8'))
  } catch {
    return undefined
  }
}

/** Files that took a secret file's content under another name, as after `mv .env settings.txt`. */
export function withheldPaths(store: string): Set<string> {
  return new Set(readJson<string[]>(join(store, 'withheld.json')))
}

/** A project's copies. They are git's loose objects, written here because starting git would add to every edit. */
export class Copies {
  readonly store: string
  private readonly withheld: Set<string>
  private readonly privateFolders: string[]

  constructor(private readonly scope: CopyScope) {
    this.store = storeOf(scope.home, scope.project)
    this.withheld = withheldPaths(this.store)
    this.privateFolders = [scope.home, ...CREDENTIAL_PATHS.map((name) => join(scope.userHome, name))]
  }

  isSecret(path: string): boolean {
    return isSecretFile(path) || this.withheld.has(path) || this.privateFolders.some((folder) => isWithin(folder, path))
  }

  withhold(path: string): void {
    const present = [...this.withheld.add(path)].filter((other) => entryAt(other))
    writeAtomic(join(this.store, 'withheld.json'), JSON.stringify(present), { mode: 0o600 })
  }

  has(id: string): boolean {
    return id === FOLDER || existsSync(objectPath(this.store, id))
  }

  hasRoomFor(bytes: number): boolean {
    const { bavail, blocks, bsize } = statfsSync(this.store)
    return bavail * bsize - bytes > Math.min(RESERVED_BYTES, (blocks * bsize) / 10)
  }

  /** Undefined if the copy is gone, or a power cut has damaged it. */
  read(id: string): Buffer | undefined {
    try {
      const object = inflateSync(readFileSync(objectPath(this.store, id)))
      const content = object.subarray(object.indexOf(0) + 1)
      return blobId(content) === id ? content : undefined
    } catch {
      return undefined
    }
  }

  write(content: Buffer, id = blobId(content)): string {
    const path = objectPath(this.store, id)
    const level = content.length > MAX_COMPRESSED_BYTES ? 0 : 1
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    writeAtomic(path, deflateSync(Buffer.concat([headerOf(content), content]), { level }), { mode: 0o600 })
    return id
  }

  /** Sees to it that the copy of a file that is about to be replaced is whole, and on the disk. */
  secure(id: string, content: Buffer): void {
    if (!this.read(id)) this.write(content, id)
    const path = objectPath(this.store, id)
    for (const part of [path, dirname(path)]) syncToDisk(part)
  }

  /** What is at `path` now, with its content unless it is one that is never copied. It is judged by the name `as`. */
  look(path: string, stats = entryAt(path), as = path): { version: Version | null; content?: Buffer } {
    if (stats?.isDirectory()) return { version: { id: FOLDER, mode: stats.mode & 0o7777, saved: true } }
    if (!stats?.isFile() && !stats?.isSymbolicLink()) return { version: null }
    const mode = stats.isSymbolicLink() ? 'link' : stats.mode & 0o777
    const content = stats.size > MAX_SAVED_BYTES || this.isSecret(as) ? undefined : contentOf(path, stats)
    if (!content) return { version: { id: hashOf(signatureOf(stats)), mode, saved: false } }
    const version = { id: blobId(content), mode, saved: false } as const
    return holdsKey(content, this.scope.keys) ? { version } : { version, content }
  }

  /** Like `look`, and saves the content if there is room. */
  save(path: string, stats = entryAt(path), as = path): Version | null {
    const { version, content } = this.look(path, stats, as)
    if (!version || !content) return version
    if (!this.has(version.id) && this.hasRoomFor(content.length)) this.write(content, version.id)
    return { ...version, saved: this.has(version.id) }
  }
}

export async function missingCopies({ ids, ...scope }: Params<'missingCopies'>) {
  const copies = new Copies(scope)
  return ids.filter((id) => !copies.has(id))
}

export async function importCopies({ folder, ids, ...scope }: Params<'importCopies'>) {
  const copies = new Copies(scope)
  const imported: [string, string][] = []
  await inSlices(ids, (old) => {
    if (!existsSync(join(folder, old))) return
    const content = readFileSync(join(folder, old))
    const id = blobId(content)
    copies.secure(id, content)
    imported.push([old, id])
  })
  return imported
}
