import { appendFileSync, existsSync, mkdirSync, renameSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { oneLine } from '../protocol/text'

const MAX_FILE_BYTES = 1_000_000
const OLDER_FILES = 3
const MAX_ENTRY_LENGTH = 4000

/** Records a fault, or what was done about one. Never pass it what a person, a model or a file said. */
export type Log = (entry: string) => void

/** A log that all engines of one home share, a line for each entry. It never throws. */
export function openLog(file: string, redact: (text: string) => string): Log {
  let last: string | undefined
  return (entry) => {
    // A fault that a timer meets again and again would push out all else.
    if (entry === last) return
    last = entry
    const line = `${new Date().toISOString()} [${process.pid}] ${oneLine(redact(entry), MAX_ENTRY_LENGTH)}\n`
    try {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
      appendFileSync(file, line, { mode: 0o600 })
      if (statSync(file).size > MAX_FILE_BYTES) rotate(file)
    } catch {
      // The fault being logged may be the full disk.
    }
  }
}

function rotate(file: string): void {
  for (let age = OLDER_FILES; age > 0; age--) {
    const newer = age > 1 ? `${file}.${age - 1}` : file
    if (existsSync(newer)) renameSync(newer, `${file}.${age}`)
  }
}
