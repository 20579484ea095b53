import { accessSync, constants, existsSync, readdirSync, statfsSync, statSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import type { Finding } from '../../../protocol/api/doctor'
import { messageOf } from '../../../protocol/errors'
import { oneLine } from '../../../protocol/text'
import type { Config } from '../../config/config'
import { formatOf, MIGRATIONS } from '../../store/migrations'
import { checkIntegrity, isDamage, STORE_FILE, suspect } from '../../store/open'
import type { Exam } from './examine'

const LOW_SPACE_BYTES = 100_000_000

const megabytes = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`

/** Looks at the file and not at the engine's store, so that it also works for a file that no engine would open. */
export const checkStore = ({ home }: Config): Exam => ({
  name: 'store',
  advice: `Check that you may read and write ${home} and the files in it.`,
  look() {
    const file = join(home, STORE_FILE)
    accessSync(home, constants.W_OK)
    const { bavail, bsize } = statfsSync(home)
    if (bavail * bsize < LOW_SPACE_BYTES) {
      const detail = `Only ${megabytes(bavail * bsize)} are free on the disk of ${home}.`
      return { status: 'failed', detail, advice: 'Free some space. Work pauses while the disk is full.' }
    }
    const finding: Finding = existsSync(file) ? inspect(file) : { status: 'ok', detail: 'Nothing is stored yet.' }
    const aside = readdirSync(home).filter((name) => /\.damaged-\d+$/.test(name))
    if (finding.status !== 'ok' || !aside.length) return finding
    const advice = "Delete it, or read what is left of it with the sqlite3 shell's .recover command."
    return { status: 'warning', detail: `A damaged store was set aside in ${home}: ${aside.join(', ')}.`, advice }
  },
})

function inspect(file: string): Finding {
  accessSync(file, constants.W_OK)
  const sqlite = new Sqlite(file)
  try {
    if (formatOf(sqlite) > MIGRATIONS.length) {
      return { status: 'failed', detail: `${file} was written by a newer Offshoot.`, advice: 'Update Offshoot.' }
    }
    checkIntegrity(sqlite)
    return { status: 'ok', detail: `${file} is sound (${megabytes(statSync(file).size)}).` }
  } catch (error) {
    if (!isDamage(error)) throw error
    suspect(file)
    const advice = 'Put a backup in its place, or just start Offshoot: it sets the file aside and begins a new one.'
    return { status: 'failed', detail: `${file} is damaged: ${oneLine(messageOf(error), 200)}`, advice }
  } finally {
    sqlite.close()
  }
}
