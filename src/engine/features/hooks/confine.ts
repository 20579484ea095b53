// Where agents change files unasked, a hook that runs those files would hand them the person's rights. So it is sandboxed.
import { hash } from 'node:crypto'
import { join } from 'node:path'
import { Refusal } from '../../../protocol/errors'
import { remoteMachineOf } from '../../../protocol/machines'
import type { HookRequest } from '../../../workspace/interface'
import { describeHook, type Hook } from '../../config/hooks/definitions'
import type { judge } from '../../policy/judge'
import { openLocalPorts } from '../../policy/network'
import { rootsOf } from '../../policy/paths'
import { authorize } from '../../runtime/requests'
import type { Session } from '../../runtime/session'
import { borrowedObjects, inWorktree, ownGitFolder } from '../worktrees/environment'

/**
 * The sandbox that the hook may need, or nothing where the person approves each change or has given up all limits.
 * This goes by the conversation's mode: a read-only role changes nothing, but the agents beside it do.
 */
export async function sandboxFor(
  session: Session,
  hook: Hook,
  variables: Record<string, string>,
  transcript: string,
): Promise<HookRequest['sandbox']> {
  const { runtime, config } = session
  const [run, policy] = [session.run(), session.policy()]
  const isLetOut = hook.sandbox === false && !hook.inProject && !hook.plugin
  if (isLetOut || policy.mode === 'full' || (policy.mode === 'ask' && run.root === run.project)) return undefined
  // The plugin's other hooks and its servers run outside, and may take code from its usual data folder.
  const data =
    hook.plugin &&
    join(config.home, 'plugin-data-sandboxed', hash('sha256', run.project).slice(0, 16), hook.plugin.name)
  const roots = rootsOf(policy)
  return {
    always: hook.sandbox === true,
    changeable: policy.mode === 'auto' ? [...roots, run.project] : roots,
    env: inWorktree(
      runtime,
      run,
      await config.cleanEnvironment({ ...variables, ...(data && { CLAUDE_PLUGIN_DATA: data }) }),
    ),
    confinement: {
      project: run.root,
      writable: [...roots, ...ownGitFolder(runtime, run), ...(data ? [data] : [])],
      visible: [
        transcript,
        ...(hook.plugin ? [hook.plugin.root] : []),
        // A worktree's hook takes its script from the project.
        ...(run.root === run.project ? [] : ['.claude', '.offshoot'].map((name) => join(run.project, name))).filter(
          (folder) => folder !== config.home,
        ),
        ...borrowedObjects(runtime, run),
      ],
      home: config.home,
      network: false,
      localPorts: openLocalPorts(policy),
      unapproved: true,
    },
  }
}

/**
 * For a hook that needs the sandbox where there is none. It asks, as a command would, where edits still do not: in `auto`, and
 * in `ask` once another machine, which may have a sandbox, has had a part in the work. Throws the refusal.
 */
export async function permitUnconfined(session: Session, hook: Hook, problem: string): Promise<void> {
  const command = session.config.redact([hook.command, ...(hook.args ?? [])].join(' '))
  const grant = { tool: 'unsandboxed', pattern: command, exact: true }
  const why = `The hook ${session.config.redact(describeHook(hook))} may run code that an agent changed, and would run without a sandbox (${problem})`
  const usesMachines = () => session.store.runs.inTree(session.run().tree).some(remoteMachineOf)
  const decide: typeof judge = async (_, { mode, grants }) => {
    const isGranted = grants.some(({ tool, pattern }) => tool === grant.tool && pattern === command)
    const editsUnasked = mode === 'auto' || (mode === 'ask' && usesMachines())
    if (!editsUnasked || isGranted) return { action: 'allow', why, grants: [] }
    // Nothing waits for it, and a card would start a notification's hook again.
    if (hook.async) throw new Refusal(`${why} It runs in the background, and so cannot ask.`)
    return { action: 'ask', why, grants: [grant] }
  }
  const access = { tool: 'bash', kind: 'command', command, cwd: session.run().cwd, unsandboxed: true } as const
  // Under one id, so that the answer holds for the rest of the run.
  await authorize({ session, id: 'hooks', inBackground: hook.async }, access, undefined, decide)
}
