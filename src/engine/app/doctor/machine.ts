import { execFile } from 'node:child_process'
import { accessSync, constants, existsSync, readdirSync, statfsSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import Sqlite from 'better-sqlite3'
import type { Finding } from '../../../protocol/api/doctor'
import { messageOf } from '../../../protocol/errors'
import { oneLine } from '../../../protocol/text'
import { oldGitProblem } from '../../../protocol/worktrees'
import { platform } from '../../../system/platform'
import type { Config } from '../../config/config'
import type { HostPool } from '../../runtime/hosts/pool'
import { formatOf, MIGRATIONS } from '../../store/migrations'
import { checkIntegrity, isDamage, STORE_FILE, suspect } from '../../store/open'
import type { Exam } from './examine'

const TIMEOUT_MS = 10_000

/** What a program prints, when it is found and run as an agent's command would be. */
async function outputOf(config: Config, [file, ...args]: [string, ...string[]]): Promise<string> {
  const options = { cwd: config.home, env: await config.commandEnvironment(), timeout: TIMEOUT_MS }
  return oneLine((await promisify(execFile)(file, args, options)).stdout, 200)
}

export const checkShell = (config: Config): Exam => ({
  name: 'shell',
  advice: 'Install bash. Agents run every command with it.',
  look: async () => ({
    status: 'ok',
    detail: await outputOf(config, platform.shellCommand('echo "$BASH $BASH_VERSION"')),
  }),
})

export const checkSandbox = (hosts: HostPool): Exam => ({
  name: 'sandbox',
  advice: 'No agent can run without a subagent process. Check that the temp folder is writable, or reinstall Offshoot.',
  async look() {
    const problem = await hosts.any().call('sandboxProblem', null)
    if (!problem) return { status: 'ok', detail: 'Commands can be confined.' }
    const advice = 'Until it works, approve each command by hand; read-only agents can run none.'
    return { status: 'warning', detail: problem, advice }
  },
})

export function checkGit(config: Config): Exam {
  const advice = 'Install git. Worktrees and plugins from a git address need it.'
  return {
    name: 'git',
    advice,
    look: () =>
      outputOf(config, ['git', '--version']).then(
        (detail) => {
          const problem = oldGitProblem(detail)
          return problem ? { status: 'warning', detail: problem, advice: 'Update git.' } : { status: 'ok', detail }
        },
        (error) => ({ status: 'warning', detail: `git does not run: ${oneLine(messageOf(error), 200)}`, advice }),
      ),
  }
}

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
