// Copies of large folders, and bringing an earlier copy up to date. Never hard links: a write would reach the original.
import { execFile } from 'node:child_process'
import { createHash } from 'node:crypto'
import {
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  type Stats,
  symlinkSync,
  utimesSync,
} from 'node:fs'
import { cp, mkdir } from 'node:fs/promises'
import { dirname, join, sep } from 'node:path'
import { promisify } from 'node:util'
import { oneLine } from '../../protocol/text'
import { fingerprint } from '../../system/files'
import { platform } from '../../system/platform'
import { entryAt, inSlices } from '../snapshots/files'

const execute = promisify(execFile)

/** All that lies at and below a path, parents first, by what follows that path: '' and then such as '/lib/a.js'. */
export interface Survey {
  path: string
  entries: Map<string, Stats>
  /** Differs whenever any of them does. */
  digest: string
  startedAt: number
}

/** `visit` says whether to go into a folder. */
function walk(top: string, visit: (name: string, stats: Stats) => boolean): Promise<void> {
  const names = ['']
  return inSlices(names, (name) => {
    const stats = entryAt(top + name)
    if (stats && visit(name, stats) && stats.isDirectory())
      for (const child of readdirSync(top + name)) names.push(name + sep + child)
  })
}

export async function survey(path: string): Promise<Survey> {
  const [entries, hash, startedAt] = [new Map<string, Stats>(), createHash('sha256'), Date.now()]
  await walk(path, (name, stats) => {
    entries.set(name, stats)
    hash.update(`${name}\0${fingerprint(stats)}\0`)
    return true
  })
  return { path, entries, digest: hash.digest('hex'), startedAt }
}

/** `target` must not exist. Links are copied as they are written. */
export async function copyTree(source: string, target: string, signal: AbortSignal): Promise<void> {
  await mkdir(dirname(target), { recursive: true })
  const options = platform.cpOptions
  if (!options) return copySome(source, target, signal, () => true)
  await execute('cp', [...options, '--', source, target], { signal }).catch((error) => {
    throw error.stderr ? new Error(oneLine(error.stderr, 300)) : error
  })
}

export async function copySome(
  source: string,
  target: string,
  signal: AbortSignal,
  isWanted: (path: string) => boolean,
): Promise<void> {
  await cp(source, target, {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    filter: (path) => !signal.aborted && isWanted(path),
  })
  signal.throwIfAborted()
}

/** What tells whether a copy still equals its source. */
export interface CopyRecord extends Pick<Survey, 'digest' | 'startedAt'> {
  /** A file that was written just after the copy was finished. */
  stamp: string
}

/**
 * Makes an earlier copy equal its source again, touching only what differs. It goes by the time of each file's last change
 * of status, which no program can set back.
 */
export async function refreshCopy(source: Survey, target: string, earlier: CopyRecord): Promise<void> {
  const copiedAt = lstatSync(earlier.stamp).mtimeMs
  if (source.digest === earlier.digest && (await isUntouched(target, earlier.stamp, copiedAt))) return
  const kept = new Set<string>()
  await walk(target, (name, copy) => {
    const original = source.entries.get(name)
    const isGood =
      original?.mode === copy.mode &&
      (copy.isDirectory() ||
        (copy.ctimeMs <= copiedAt &&
          original.ctimeMs < earlier.startedAt &&
          original.size === copy.size &&
          Math.abs(original.mtimeMs - copy.mtimeMs) < 1))
    if (isGood) kept.add(name)
    else rmSync(target + name, { recursive: true, force: true })
    return isGood
  })
  mkdirSync(dirname(target), { recursive: true })
  await inSlices(source.entries, ([name, stats]) => {
    if (kept.has(name)) return
    const [from, to] = [source.path + name, join(target, name)]
    if (stats.isDirectory()) mkdirSync(to, { mode: stats.mode })
    else if (stats.isSymbolicLink()) symlinkSync(readlinkSync(from), to)
    else if (stats.isFile()) {
      copyFileSync(from, to, constants.COPYFILE_FICLONE)
      utimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000)
    }
  })
}

/** The usual case, which `find` tells many times faster than a walk. The top itself has been moved, which changed its status. */
async function isUntouched(target: string, stamp: string, copiedAt: number): Promise<boolean> {
  const top = entryAt(target)
  if (!platform.hasFind || !top?.isDirectory() || top.mtimeMs > copiedAt) return false
  return execute('find', [target, '-mindepth', '1', '-cnewer', stamp, '-print', '-quit']).then(
    ({ stdout }) => !stdout,
    () => false,
  )
}
