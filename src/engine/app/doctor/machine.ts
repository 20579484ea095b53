import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { messageOf } from '../../../protocol/errors'
import { oneLine } from '../../../protocol/text'
import { shellCommand } from '../../../system/processes'
import type { Config } from '../../config/config'
import type { HostPool } from '../../runtime/hosts/pool'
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
  look: async () => ({ status: 'ok', detail: await outputOf(config, shellCommand('echo "$BASH $BASH_VERSION"')) }),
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
        (detail) => ({ status: 'ok', detail }),
        (error) => ({ status: 'warning', detail: `git does not run: ${oneLine(messageOf(error), 200)}`, advice }),
      ),
  }
}
