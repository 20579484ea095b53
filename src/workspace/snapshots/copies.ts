// Copies of files by their hash, for Undo and Changes: looking at files, scanning a root, and restoring.
import { existsSync, linkSync, mkdirSync, readFileSync, readlinkSync, type Stats, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { messageOf, Refusal } from '../../protocol/errors'
import type { RunKey } from '../../protocol/ids'
import { isSameVersion, type Version } from '../../protocol/snapshots'
import { plural } from '../../protocol/text'
import { writeAtomic } from '../../system/atomic-write'
import { holdsKey } from '../../system/key-digests'
import { isWithin } from '../../system/paths'
import { CREDENTIAL_PATHS, isSecretFile } from '../../system/sensitive-paths'
import {
  entryAt,
  hashOf,
  INSTALLED,
  inSlices,
  leadsThroughLink,
  MAX_SAVED_BYTES,
  removeAll,
  removeFile,
  replaceFile,
  signatureOf,
} from './files'
import { Git } from './git'
import type { CopyScope, GitScope, Params, Result, Seen } from './methods'

const MAX_SCAN_BYTES = 300_000_000
/** The coarsest clock that a file system has. A file younger than this can change again without a new signature. */
const TICK_MS = 2000
/** How far the times of files can be behind the clock. */
const LAG_MS = 20
const READS_WORTH_SAVING = 200
const MAX_CACHED_ROOTS = 256
const MAX_FILES = 30_000
const LIMITS = { timeout: 5000, maxBuffer: 8_000_000 }
const NOT_A_REPOSITORY = 128
const UNIGNORED = ['ls-files', '-z', '--others', '--exclude-standard']

/** A cache of the engine's record of each root, so that a scan need not be sent all of it. The latest used is last. */
const records = new Map<string, { id: string; files: Map<string, Seen> }>()

/** Holds a project's files, by hash, as they were last seen. It is a cache, and can go at any time. */
function poolOf(home: string, project: string): string {
  return join(home, 'changes', 'projects', hashOf(project).slice(0, 16))
}

/** Holds hard links to the contents that a conversation's changes refer to. */
export function archiveOf(home: string, conversation: RunKey): string {
  return join(home, 'changes', 'conversations', conversation.replace('/', '-'))
}

function isSecret({ home, userHome }: CopyScope, path: string): boolean {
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
function versionOf(scope: CopyScope, path: string, pool?: string, stats = entryAt(path)): Version | null {
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return null
  const mode = stats.isSymbolicLink() ? 'link' : stats.mode & 0o777
  const content = stats.size > MAX_SAVED_BYTES || isSecret(scope, path) ? undefined : contentOf(path, stats)
  if (!content) return { id: hashOf(signatureOf(stats)), mode, saved: false }
  const id = hashOf(content)
  if (holdsKey(content, scope.keys)) return { id, mode, saved: false }
  if (pool && !existsSync(join(pool, id))) writeWhole(join(pool, id), content)
  return { id, mode, saved: true }
}

function writeWhole(path: string, content: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  writeAtomic(path, content, { mode: 0o600 })
}

function observe(scope: CopyScope, path: string, pool: string, stats = entryAt(path)): Seen | null {
  const version = versionOf(scope, path, pool, stats)
  const isYoung = Date.now() - (stats?.ctimeMs ?? 0) < TICK_MS
  return version && { signature: isYoung ? 'young' : signatureOf(stats), inode: stats?.ino, version }
}

export async function observeFiles(params: Params<'observeFiles'>) {
  const pool = poolOf(params.home, params.project)
  const found: (Seen | null)[] = []
  await inSlices(params.paths, (path) => found.push(observe(params, path, pool)))
  return found
}

function cachedRecord({ root, record: { base, id, updates } }: Params<'scanRoot'>): Map<string, Seen> | undefined {
  const cached = records.get(root)
  if (base !== null && cached?.id !== base) return undefined
  const files = base !== null && cached ? cached.files : new Map<string, Seen>()
  for (const [path, seen] of updates) {
    if (seen) files.set(path, seen)
    else files.delete(path)
  }
  records.delete(root)
  records.set(root, { id, files })
  for (const oldest of [...records.keys()].slice(0, -MAX_CACHED_ROOTS)) records.delete(oldest)
  return files
}

/** Reads only the files that look different. */
export async function scanRoot(params: Params<'scanRoot'>): Promise<Result<'scanRoot'>> {
  const { home, project, root, since } = params
  const known = cachedRecord(params)
  if (!known) return null
  const startedAt = Date.now()
  const listed = await listFiles(params, root)
  const pool = poolOf(home, project)
  // The index spares the next engine from reading every file again. It goes when the pool does, and then all is saved anew.
  const index = join(pool, `${hashOf(root)}.json`)
  const hasPool = existsSync(index)
  const indexed = new Map<string, Seen>(hasPool && !since ? JSON.parse(readFileSync(index, 'utf8')) : [])

  const files: NonNullable<Result<'scanRoot'>>['files'] = []
  const suspects: string[] = []
  let bytes = 0
  await inSlices(new Set([...listed, ...known.keys(), ...indexed.keys()]), (path) => {
    const [stats, last, earlier] = [entryAt(path), known.get(path), indexed.get(path)]
    const signature = signatureOf(stats)
    if (last ? hasPool && last.signature === signature : !signature) return
    if (earlier?.signature === signature) return files.push({ path, seen: earlier, predates: true })
    if (stats && stats.size <= MAX_SAVED_BYTES) bytes += stats.size
    if (bytes > MAX_SCAN_BYTES) throw new Refusal(`The folder has over ${MAX_SCAN_BYTES / 1e6} MB of files to copy.`)
    return suspects.push(path)
  })

  // Files that were ignored can turn up, as after `git add -f`, and must not pass for new. One that was moved is new.
  const rulesChanged = suspects.some((path) => basename(path) === '.gitignore')
  const inodes = new Set(suspects.map((path) => known.get(path)?.inode))
  const predates = (stats: Stats) =>
    !inodes.has(stats.ino) && ((rulesChanged && stats.birthtimeMs) || stats.ctimeMs) < since - LAG_MS
  await inSlices(suspects, (path) => {
    const stats = entryAt(path)
    files.push({ path, seen: observe(params, path, pool, stats), predates: Boolean(stats && predates(stats)) })
  })
  // Written last, so that a scan which is cut off does not leave the pool looking whole.
  if (suspects.length >= READS_WORTH_SAVING) {
    const all = new Map([...known, ...files.map(({ path, seen }) => [path, seen] as const)])
    writeWhole(index, JSON.stringify([...all].filter(([, seen]) => seen)))
  } else if (!hasPool) writeWhole(index, '[]')
  return { startedAt, files }
}

/** The files that git would not ignore, in a repository, a plain folder, or any mix of the two. Refuses a huge folder. */
async function listFiles(scope: GitScope, root: string): Promise<Set<string>> {
  const files = new Set<string>()
  const folders = [root]
  for (const folder of folders) {
    const { names, nested } = await listOne(scope, folder)
    if (files.size + names.length > MAX_FILES) throw new Refusal(`The folder has over ${plural(MAX_FILES, 'file')}.`)
    for (const path of names.map((name) => join(folder, name))) if (!isWithin(scope.home, path)) files.add(path)
    folders.push(...nested.map((name) => join(folder, name)).filter((path) => existsSync(join(path, '.git'))))
  }
  return files
}

async function listOne(scope: GitScope, folder: string): Promise<{ names: string[]; nested: string[] }> {
  const git = Git.at(scope, folder)
  let entries = await git.list([...UNIGNORED, '--cached', '--stage'], { ...LIMITS, accept: [0, NOT_A_REPOSITORY] })
  if (!entries.length)
    entries = await git
      .with({ GIT_DIR: emptyRepository(scope.home), GIT_WORK_TREE: folder })
      .list([...UNIGNORED, ...INSTALLED.map((name) => `--exclude=${name}/`)], LIMITS)
  const isNested = (entry: string) => entry.endsWith('/') || entry.startsWith('160000 ')
  const nameOf = (entry: string) => entry.replace(/^\d{6} [0-9a-f]{40,} \d\t|\/$/g, '')
  return {
    names: entries.filter((entry) => !isNested(entry)).map(nameOf),
    nested: entries.filter(isNested).map(nameOf),
  }
}

/** Lets git list a folder that has no repository. */
function emptyRepository(home: string): string {
  const folder = join(home, 'changes', 'empty.git')
  if (existsSync(join(folder, 'HEAD'))) return folder
  for (const name of ['objects', 'refs']) mkdirSync(join(folder, name), { recursive: true, mode: 0o700 })
  writeFileSync(join(folder, 'HEAD'), 'ref: refs/heads/main\n')
  return folder
}

export async function archiveVersions({ home, project, conversation, ids }: Params<'archiveVersions'>) {
  const [pool, archive] = [poolOf(home, project), archiveOf(home, conversation)]
  const failed: string[] = []
  await inSlices(ids, (id) => {
    if (existsSync(join(archive, id))) return
    try {
      mkdirSync(archive, { recursive: true, mode: 0o700 })
      linkSync(join(pool, id), join(archive, id))
    } catch {
      failed.push(id)
    }
  })
  return failed
}

export async function removeCopies({ home, conversation, project }: Params<'removeCopies'>) {
  await Promise.all([removeAll(archiveOf(home, conversation)), project && removeAll(poolOf(home, project))])
  return null
}

export async function restoreFiles(params: Params<'restoreFiles'>) {
  const outcomes: (string | null)[] = []
  await inSlices(params.files, (file) => {
    try {
      restoreFile(params, file)
      outcomes.push(null)
    } catch (error) {
      outcomes.push(messageOf(error))
    }
  })
  return outcomes
}

/** Throws the reason if it leaves the file alone. */
function restoreFile(
  scope: CopyScope,
  { path, root, expected, wanted }: Params<'restoreFiles'>['files'][number],
): void {
  if (leadsThroughLink(dirname(path))) throw new Error('its folder has become a link')
  const present = versionOf(scope, path)
  if (isSameVersion(present, wanted)) return
  if (!isSameVersion(present, expected)) throw new Error('it has been changed since')
  // Without a copy of both, this step could not be taken back in turn.
  if (wanted?.saved === false || expected?.saved === false) throw new Error('no copy of it was kept')
  if (wanted) replaceFile(path, wanted.mode, readFileSync(join(archiveOf(scope.home, wanted.conversation), wanted.id)))
  else removeFile(path, root)
}
