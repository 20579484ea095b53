// Finding out what changed in a root, and saving a copy of what is seen.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, type Stats, statSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { Refusal } from '../../protocol/errors'
import { isFolder } from '../../protocol/snapshots'
import { plural } from '../../protocol/text'
import { writeAtomic } from '../../system/atomic-write'
import { fingerprint } from '../../system/files'
import { foldersAbove, isWithin } from '../../system/paths'
import { isSecretFile } from '../../system/sensitive-paths'
import { Copies, contentOf, readJson } from './copies'
import { entryAt, hashOf, INSTALLED, inSlices, MAX_SAVED_BYTES } from './files'
import { Git } from './git'
import type { GitScope, Params, Result, Seen } from './methods'
import { emptyRepository, storeOf } from './store'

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

type Known = Map<string, Seen>
type Updates = [string, Seen | null][]
type Found = NonNullable<Result<'scanRoot'>>['files']

/** A cache of the engine's record of each root, so that a scan need not be sent all of it. The latest used is last. */
const records = new Map<string, { id: string; files: Known }>()

function update(known: Known, updates: Updates): Known {
  for (const [path, seen] of updates) {
    if (seen) known.set(path, seen)
    else known.delete(path)
  }
  return known
}

function cachedRecord({ root, record: { base, id, updates } }: Params<'scanRoot'>): Known | undefined {
  const cached = records.get(root)
  if (base !== null && cached?.id !== base) return undefined
  const files = update(base !== null && cached ? cached.files : new Map(), updates)
  records.delete(root)
  records.set(root, { id, files })
  for (const oldest of [...records.keys()].slice(0, -MAX_CACHED_ROOTS)) records.delete(oldest)
  return files
}

/**
 * A log holds what a series of scans saw, a line for each. After a crash it tells what a command started from, and while it
 * exists no clean-up takes the copies that it names.
 */
const logPath = (store: string, log: string) => join(store, 'scans', log)

export function linesOfLog(path: string, length?: number): Updates[] {
  const lines = readFileSync(path).subarray(0, length).toString().split('\n').slice(0, -1)
  // A scan that was killed while it wrote leaves half a line, and was made again.
  return lines.filter((line) => line.endsWith(';')).map((line) => JSON.parse(line.slice(0, -1)))
}

export const stateAfter = (lines: Updates[]): Known => lines.reduce(update, new Map())

export async function closeLog({ home, project, log }: Params<'closeLog'>) {
  rmSync(logPath(storeOf(home, project), log), { force: true })
  return null
}

function observe(copies: Copies, path: string, stats = entryAt(path)): Seen | null {
  const version = copies.save(path, stats)
  if (!version || !stats) return null
  return { signature: Date.now() - stats.ctimeMs < TICK_MS ? 'young' : fingerprint(stats), inode: stats.ino, version }
}

export async function observeFiles({ paths, ...scope }: Params<'observeFiles'>) {
  const copies = new Copies(scope)
  const found: (Seen | null)[] = []
  await inSlices(paths, (path) => found.push(observe(copies, path)))
  return found
}

export async function scanRoot(params: Params<'scanRoot'>): Promise<Result<'scanRoot'>> {
  const known = cachedRecord(params)
  if (!known) return null
  const copies = new Copies(params)
  const log = logPath(copies.store, params.log)
  const [startedAt, isLogged] = [Date.now(), existsSync(log)]
  const files = await compare(params, copies, known, isLogged)
  const updates = [...(isLogged ? params.record.updates : known), ...files.map(({ path, seen }) => [path, seen])]
  mkdirSync(dirname(log), { recursive: true, mode: 0o700 })
  if (updates.length || !isLogged) appendFileSync(log, `\n${JSON.stringify(updates)};\n`, { mode: 0o600 })
  return { startedAt, files, logLength: statSync(log).size }
}

export async function scanSinceLog({ log, logLength, ...params }: Params<'scanSinceLog'>) {
  const copies = new Copies(params)
  const known = stateAfter(linesOfLog(logPath(copies.store, log), logLength))
  if (!known.size) throw new Refusal('The record of the folder was lost.')
  const files = await compare(params, copies, known, true)
  return files.map((file) => ({ ...file, before: known.get(file.path)?.version ?? null }))
}

/** Reads only the files that look different, and unless `hasCopies`, those whose copy a clean-up has taken. */
async function compare(
  scope: GitScope & { root: string; since: number },
  copies: Copies,
  known: Known,
  hasCopies: boolean,
) {
  const { root, since } = scope
  const listed = await listFiles(scope, root)
  const folders = new Set([root, ...foldersAbove(listed, root)])
  // The index spares the next engine from reading every file again.
  const index = join(copies.store, `index-${hashOf(root).slice(0, 16)}.json`)
  const indexed: Known = new Map(since ? [] : readJson<[string, Seen][]>(index))
  const isCopied = ({ version }: Seen) => !version.saved || copies.has(version.id)

  const files: Found = []
  const suspects: string[] = []
  let bytes = 0
  const paths = new Set([...listed, ...folders, ...known.keys()])
  await inSlices(paths, (path) => {
    const [stats, last, earlier] = [entryAt(path), known.get(path), indexed.get(path)]
    const signature = stats && fingerprint(stats)
    if (last ? last.signature === signature && (hasCopies || isCopied(last)) : !signature) return
    if (stats?.isDirectory() && isWithin(root, path)) for (const more of unlistedIn(path, paths)) paths.add(more)
    if (earlier && earlier.signature === signature && isCopied(earlier))
      return files.push({ path, seen: earlier, origin: 'unchanged' })
    if (stats?.isFile() && stats.size <= MAX_SAVED_BYTES) bytes += stats.size
    if (bytes > MAX_SCAN_BYTES) throw new Refusal(`The folder has over ${MAX_SCAN_BYTES / 1e6} MB of files to copy.`)
    return suspects.push(path)
  })

  const holdsSecret = secretFinder(copies, known, suspects.length ? paths : [], suspects)
  const originOf = originFinder(copies, known, suspects, since)
  await inSlices(suspects, (path) => {
    const stats = entryAt(path)
    if (stats?.isFile() && !copies.isSecret(path) && holdsSecret(path, stats)) copies.withhold(path)
    const seen = observe(copies, path, stats)
    const changedAt = stats?.isDirectory() ? undefined : stats?.ctimeMs
    files.push({ path, seen, changedAt, origin: stats && seen ? originOf(path, stats, seen) : 'here' })
  })
  if (suspects.length >= READS_WORTH_SAVING && copies.hasRoomFor(0)) {
    const all = update(
      new Map(known),
      files.map(({ path, seen }) => [path, seen]),
    )
    writeAtomic(index, JSON.stringify([...all]), { mode: 0o600 })
  }
  return files
}

/** What git does not list but a scan has to know: folders without files, and ignored secret files. */
function unlistedIn(folder: string, listed: Set<string>): string[] {
  const entriesIn = (path: string) => {
    try {
      return readdirSync(path, { withFileTypes: true })
    } catch {
      return []
    }
  }
  const isBare = (path: string): boolean =>
    entriesIn(path).every((entry) => entry.isDirectory() && isBare(join(path, entry.name)))
  return entriesIn(folder).flatMap((entry) => {
    const path = join(folder, entry.name)
    if (listed.has(path) || ['.git', ...INSTALLED].includes(entry.name)) return []
    return (entry.isDirectory() ? isBare(path) : isSecretFile(path)) ? path : []
  })
}

/** Tells whether a file is a secret one that was moved, linked or copied. */
function secretFinder(copies: Copies, known: Known, paths: Iterable<string>, suspects: string[]) {
  const secrets = [...paths]
    .filter((path) => !known.get(path)?.version.saved && copies.isSecret(path))
    .map((path) => ({ path, stats: entryAt(path), inode: known.get(path)?.inode }))
  // One that was moved may have been copied first.
  for (const path of secrets.length ? suspects : []) {
    const stats = entryAt(path)
    if (stats && secrets.some(({ inode }) => inode === stats.ino)) secrets.push({ path, stats, inode: stats.ino })
  }
  return (path: string, stats: Stats) =>
    stats.size > 0 &&
    secrets.some((secret) => {
      if (secret.inode === stats.ino) return true
      if (!secret.stats?.isFile() || secret.stats.size !== stats.size || stats.size > MAX_SAVED_BYTES) return false
      return contentOf(secret.path, secret.stats)?.equals(contentOf(path, stats) ?? Buffer.alloc(0))
    })
}

function originFinder(copies: Copies, known: Known, suspects: string[], since: number) {
  const isOld = (time: number) => time > 0 && time < since - LAG_MS
  const rulesChanged = suspects.some(
    (path) => basename(path) === '.gitignore' && copies.look(path).version?.id !== known.get(path)?.version.id,
  )
  const inodes = new Set(suspects.map((path) => known.get(path)?.inode))
  const isInMovedFolder = (path: string): boolean => {
    const folder = dirname(path)
    if (folder === path || known.has(folder)) return false
    return !isOld(entryAt(folder)?.ctimeMs ?? 0) || isInMovedFolder(folder)
  }
  let contents: Set<string> | undefined
  return (path: string, stats: Stats, { version }: Seen): Found[number]['origin'] => {
    if (!since || inodes.has(stats.ino)) return 'here'
    if (isFolder(version)) return !known.has(path) && isOld(stats.birthtimeMs) ? 'unchanged' : 'here'
    // Files that were ignored can turn up, as after `git add -f`, and must not pass for new.
    const wasThere = rulesChanged
      ? isOld(stats.birthtimeMs || stats.ctimeMs)
      : isOld(stats.ctimeMs) && !isInMovedFolder(path)
    if (wasThere && !known.has(path)) return 'unchanged'
    // A move keeps a file's birth, and one from another disk at least the time of its last change.
    if (!isOld(stats.birthtimeMs) && !isOld(stats.mtimeMs)) return 'here'
    contents ??= new Set([...known.values()].map((seen) => seen.version.id))
    return contents.has(version.id) ? 'here' : 'elsewhere'
  }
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
