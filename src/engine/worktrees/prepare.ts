import { constants, existsSync } from 'node:fs'
import { cp, realpath } from 'node:fs/promises'
import { resolve } from 'node:path'
import { messageOf } from '../../protocol/errors'
import { isWithin } from '../../system/paths'
import { clip } from '../clip'
import { locate } from '../permissions/places'
import { modeOf } from '../permissions/policy'
import { policyOf } from '../requests/policy'
import type { Session } from '../runs/session'
import type { Isolated } from './places'

const SETUP_SECONDS = 1800
const OUTPUT_BYTES = 1500

/** Brings `worktree.copy` into a new root and runs `worktree.setup` there. Resolves with what went wrong, if anything. */
export async function prepare(session: Session, run: Isolated, root: string): Promise<string | undefined> {
  const { copy, setup } = session.core.setup.settings(run.project).worktree
  const from = existsSync(run.worktree.from) ? run.worktree.from : run.project
  const problems: string[] = []
  const attempt = (what: string, task: Promise<void>) =>
    task.catch((error) => {
      session.signal.throwIfAborted()
      problems.push(`${what} failed: ${clip(session.core.setup.redact(messageOf(error)), OUTPUT_BYTES)}`)
    })
  for (const path of copy) await attempt(`Copying ${path} (worktree.copy)`, bring(session, from, root, path))
  if (setup) await attempt('The set-up command (worktree.setup)', runSetup(session, root, setup))
  return problems.join('\n') || undefined
}

async function bring({ signal }: Session, from: string, root: string, path: string): Promise<void> {
  const [source, target] = [resolve(from, path), resolve(root, path)]
  if (!isWithin(root, target)) throw new Error('it must be a path inside the project.')
  if (!existsSync(source) || existsSync(target)) return
  if (locate(target)?.real !== target) throw new Error('it lies behind a link.')
  // Relative links are kept as they are, so that a workspace's packages lead into the worktree.
  await cp(await realpath(source), target, {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    filter: () => !signal.aborted,
  })
  signal.throwIfAborted()
}

/** The command is the user's, but the scripts that it runs may be an agent's. So where agents are confined, it is too. */
async function runSetup({ core, key, signal }: Session, root: string, command: string): Promise<void> {
  const policy = policyOf(core, key)
  const confined = ['auto', 'read-only'].includes(modeOf(policy)) && !(await policy.sandboxProblem())
  const request = {
    run: key,
    callId: 'worktree-setup',
    name: 'bash',
    input: { command, timeoutSeconds: SETUP_SECONDS },
    cwd: root,
    env: await core.setup.commandEnvironment(),
    confinement: confined ? { project: root, writable: [root], home: core.home, network: true } : undefined,
  } as const
  const { isError, text } = await core.hosts.hostOf(key).call('tool', request, { signal })
  if (isError) throw new Error(text)
}
