import { createHash, randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { isAlive } from './processes'

// Linux can forbid a name only by mounting over something, and a stand-in for a file would mislead whatever reads the
// project. So a sandboxed command is able to make such a file, but it is not loaded meanwhile and is renamed afterwards.
// Each command holds a lease in Offshoot's home, where it cannot reach, and which outlasts a crash.

const leasesIn = (home: string) => join(home, 'quarantine')
const prefixOf = (file: string) => `${createHash('sha256').update(file).digest('hex').slice(0, 32)}-`

/** Whether a running command may have made this file. What a crashed one left is set aside first. */
export function isQuarantined(home: string, file: string): boolean {
  const [folder, prefix] = [leasesIn(home), prefixOf(file)]
  const leases = existsSync(folder) ? readdirSync(folder).filter((name) => name.startsWith(prefix)) : []
  const stale = leases.filter((name) => !isAlive(Number(name.split('-')[1])))
  for (const name of stale) release(join(folder, name), file)
  return stale.length < leases.length || stale.some((name) => existsSync(join(folder, name)))
}

/** Quarantines the file until the returned function is called. Undefined if the file is there, and is the person's own. */
export function quarantine(home: string, file: string): (() => void) | undefined {
  if (!isQuarantined(home, file) && existsSync(file)) return undefined
  const lease = join(leasesIn(home), `${prefixOf(file)}${process.pid}-${randomUUID()}`)
  mkdirSync(leasesIn(home), { recursive: true, mode: 0o700 })
  writeFileSync(lease, '')
  return () => release(lease, file)
}

/** The file is kept, since it may be the person who made it. */
function release(lease: string, file: string): void {
  try {
    if (existsSync(file)) renameSync(file, `${file}.unapproved-${randomUUID().slice(0, 8)}`)
    rmSync(lease, { force: true })
  } catch {
    // The lease stays, and so the file is still not loaded.
  }
}
