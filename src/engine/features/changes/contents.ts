import { createHash, randomUUID } from 'node:crypto'
import {
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  type Stats,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import type { RunKey } from '../../../protocol/ids'
import { isWithin } from '../../../system/paths'
import { CREDENTIAL_PATHS, isSecretFile } from '../../../system/sensitive-paths'
import type { Runtime } from '../../runtime/runtime'
import type { Version } from '../../store/file-changes'

export const MAX_SAVED_BYTES = 20_000_000

export const hashOf = (content: string | Buffer) => createHash('sha256').update(content).digest('hex')

/** Holds a project's files, by hash, as they were last seen. It is a cache, and can go at any time. */
export function poolOf({ config: { home } }: Runtime, project: string): string {
  return join(home, 'changes', 'projects', hashOf(project).slice(0, 16))
}

/** Holds hard links to the contents that a conversation's changes refer to. */
export function archiveOf({ config: { home } }: Runtime, conversation: RunKey): string {
  return join(home, 'changes', 'conversations', conversation.replace('/', '-'))
}

export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })
  } catch {
    return undefined // A file stands where its folder would be.
  }
}

/** Differs whenever the file does, short of two changes within one tick of the file system's clock. */
export function signatureOf(stats: Stats | undefined): string {
  return stats && !stats.isDirectory() ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : ''
}

export function isSame(a: Version | null, b: Version | null): boolean {
  return a?.id === b?.id && a?.mode === b?.mode
}

function isSecret({ config: { home, userHome } }: Runtime, path: string): boolean {
  const folders = [home, ...CREDENTIAL_PATHS.map((name) => join(userHome, name))]
  return isSecretFile(path) || folders.some((folder) => isWithin(folder, path))
}

function contentOf(path: string, stats: Stats): Buffer | undefined {
  try {
    return stats.isSymbolicLink() ? readlinkSync(path, 'buffer') : readFileSync(path)
  } catch {
    return undefined // Unreadable, or just gone.
  }
}

/** The file as it is now. With a `pool`, its content is saved there, unless it is a secret or too large. */
export function versionOf(core: Runtime, path: string, pool?: string, stats = entryAt(path)): Version | null {
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return null
  const mode = stats.isSymbolicLink() ? 'link' : stats.mode & 0o777
  const content = stats.size > MAX_SAVED_BYTES || isSecret(core, path) ? undefined : contentOf(path, stats)
  if (!content) return { id: hashOf(signatureOf(stats)), mode, saved: false }
  const id = hashOf(content)
  if (core.config.holdsKey(content)) return { id, mode, saved: false }
  if (pool && !existsSync(join(pool, id))) writeWhole(join(pool, id), content)
  return { id, mode, saved: true }
}

export function writeWhole(path: string, content: string | Buffer): void {
  const draft = `${path}.${randomUUID()}`
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  writeFileSync(draft, content, { mode: 0o600 })
  renameSync(draft, path)
}

/** Makes a version outlast the pool. If that fails, the version that is returned says so. */
export function archived(version: Version | null, pool: string, archive: string): Version | null {
  if (!version?.saved || existsSync(join(archive, version.id))) return version
  try {
    mkdirSync(archive, { recursive: true, mode: 0o700 })
    linkSync(join(pool, version.id), join(archive, version.id))
    return version
  } catch {
    return { ...version, saved: false }
  }
}
