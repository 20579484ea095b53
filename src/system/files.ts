import { lstatSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { Refusal } from '../protocol/errors'
import { platform } from './platform'

export const MAX_FILE_BYTES = 1024 * 1024
const MAX_TEXT_BYTES = 512 * 1024

/** Follows links. Undefined for whatever cannot be reached. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

/** With links followed, if it exists. */
export function realPathOf(path: string): string {
  try {
    return platform.usualPath(realpathSync.native(path))
  } catch {
    return resolve(path)
  }
}

/** Differs whenever the file does, short of two changes within one tick of the file system's clock. Stores hold hashes of it. */
export function fingerprint({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  return `${ino} ${size} ${mtimeMs} ${ctimeMs}`
}

/** Sorted, and without hidden entries and packages. None for a folder that cannot be read. */
export function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder)
      .filter((name) => !name.startsWith('.') && name !== 'node_modules')
      .sort()
  } catch {
    return []
  }
}

/** A text file as people save it, with `\n` line ends. What it throws completes "… was not loaded: ". */
export function readText(file: string, size: number): string {
  if (size > MAX_TEXT_BYTES) throw new Error(`it is larger than ${MAX_TEXT_BYTES / 1024} KB`)
  const text = readFileSync(file, 'utf8')
  // Windows PowerShell writes UTF-16, whose byte order mark is not valid UTF-8.
  return tidyText(text.startsWith('\ufffd\ufffd') ? readFileSync(file, 'utf16le') : text)
}

export function tidyText(written: string): string {
  if (written.includes('\0')) throw new Error('it is not a text file')
  if (!written.trim()) throw new Error('it is empty')
  const text = written.startsWith('\ufeff') ? written.slice(1) : written
  return text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text
}

/** A name that is safe for a file or folder. It may come out empty. */
export function safeName(name: string): string {
  return name
    .replace(/[^\p{L}\p{N}_.-]+/gu, '-')
    .slice(0, 64)
    .replace(/^[.-]+|[.-]+$/g, '')
}

/** Empty if there is no such file. A link that leads nowhere is an error, since what it held is unknown. */
export function readSmallFile(path: string): string {
  try {
    lstatSync(path)
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return ''
    throw error
  }
  const status = statSync(path)
  if (!status.isFile()) throw new Refusal('It is not a regular file.')
  if (status.size > MAX_FILE_BYTES) throw new Refusal('It is larger than the limit of 1 MB.')
  return readFileSync(path, 'utf8')
}
