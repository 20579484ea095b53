import { constants, existsSync } from 'node:fs'
import { cp, realpath } from 'node:fs/promises'
import { join, relative, resolve } from 'node:path'
import { messageOf } from '../../../protocol/errors'
import { clip } from '../../../system/clip'
import { isWithin } from '../../../system/paths'
import { isSecretFile } from '../../../system/sensitive-paths'
import { locate } from '../../policy/places'
import { modeOf } from '../../policy/policy'
import { policyOf } from '../../runtime/run-policy'
import type { Session } from '../../runtime/session'
import { isMachinery, submodulesOf } from './left-out'
import type { Isolated } from './places'
import { gitIn, type Location } from './working-tree'

const SETUP_SECONDS = 1800
const OUTPUT_BYTES = 1500

/** Brings submodules and `worktree.copy` into a new root and runs `worktree.setup` there. Resolves with what went wrong, if anything. */
export async function prepare(
  session: Session,
  run: Isolated,
  location: Location,
  root: string,
): Promise<string | undefined> {
  const { copy, setup } = session.config.settings(run.project).worktree
  const from = existsSync(run.worktree.from) ? run.worktree.from : run.project
  const problems: string[] = []
  const attempt = (what: string, task: Promise<void>) =>
    task.catch((error) => {
      session.signal.throwIfAborted()
      problems.push(`${what} failed: ${clip(session.config.redact(messageOf(error)), OUTPUT_BYTES)}`)
    })
  // Git does not clone into a folder that has files.
  if (!setup?.includes('submodule')) await attempt('Copying submodules', bringSubmodules(session, from, location, root))
  for (const path of copy) await attempt(`Copying ${path} (worktree.copy)`, bring(session, from, root, path))
  if (setup) await attempt('The set-up command (worktree.setup)', runSetup(session, root, setup))
  return problems.join('\n') || undefined
}

/** As plain files, so that nothing done in the worktree reaches their repositories. */
async function bringSubmodules(session: Session, from: string, location: Location, root: string): Promise<void> {
  if (!existsSync(join(location.path, '.gitmodules'))) return
  for (const path of await submodulesOf(await gitIn(session.runtime, location))) {
    const target = join(location.path, path)
    const source = resolve(from, relative(root, target))
    if (existsSync(source) && locate(source)?.real === source)
      await copyAll(session, source, target, (file) => !isMachinery(file) && !isSecretFile(file))
  }
}

async function bring(session: Session, from: string, root: string, path: string): Promise<void> {
  const [source, target] = [resolve(from, path), resolve(root, path)]
  if (!isWithin(root, target)) throw new Error('it must be a path inside the project.')
  if (!existsSync(source) || existsSync(target)) return
  if (locate(target)?.real !== target) throw new Error('it lies behind a link.')
  await copyAll(session, await realpath(source), target)
}

async function copyAll({ signal }: Session, source: string, target: string, isWanted = (_path: string) => true) {
  // Relative links are kept as they are, so that a workspace's packages lead into the worktree.
  await cp(source, target, {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    filter: (path) => !signal.aborted && isWanted(path),
  })
  signal.throwIfAborted()
}

/** The command is the user's, but the scripts that it runs may be an agent's. So where agents are confined, it is too. */
async function runSetup({ runtime, config, key, signal }: Session, root: string, command: string): Promise<void> {
  const policy = policyOf(runtime, key)
  const confined = ['auto', 'read-only'].includes(modeOf(policy)) && !(await policy.sandboxProblem())
  const request = {
    run: key,
    callId: 'worktree-setup',
    name: 'bash',
    input: { command, timeoutSeconds: SETUP_SECONDS },
    cwd: root,
    env: await (confined ? config.cleanEnvironment() : config.commandEnvironment()),
    confinement: confined ? { project: root, writable: [root], home: config.home, network: true } : undefined,
  } as const
  const { isError, text } = await runtime.hosts.hostOf(key).call('tool', request, { signal })
  if (!isError) return
  const secrets = await runtime.hosts.hostOf(key).call('secrets', { project: root, history: 'useful' }, { signal })
  throw new Error(config.redactUnapproved(text, secrets))
}
