import type { RunKey } from '../../protocol/ids'
import type { Mode } from '../../protocol/permissions'
import type { Run } from '../../protocol/runs'
import type { Checkout } from '../../protocol/worktrees'
import { isWithin } from '../../system/paths'
import { toolchainVariables } from '../../system/toolchains'
import type { Config } from '../config/config'
import { isTooWide } from '../policy/grants'
import { type Policy, readable } from '../policy/judge'
import { worstCase } from '../policy/rules'
import type { Records } from '../store/store'
import { outputsOfTree } from './long-output'
import type { Parts } from './runtime'

/** The run, its ancestors, and the conversations from which an agent forked its own: all whose limits bind it. */
function superiors(store: Records, key: RunKey): Run[] {
  const lineage = store.runs.lineage(key)
  const fork = lineage.at(-1)?.fork
  return fork?.by === 'agent' && store.runs.find(fork.source) ? [...lineage, ...superiors(store, fork.source)] : lineage
}

/** The mode that the person chose for the run's conversation, or for the one that it follows. Null if they chose none. */
export function chosenMode(store: Records, key: RunKey, chain = superiors(store, key)): Mode | null {
  return chain.find(({ mode }) => mode)?.mode ?? null
}

export function modeInForce(store: Records, config: Config, run: Run, chain?: Run[]): Mode {
  return chosenMode(store, run.key, chain) ?? config.settings(run.project).mode
}

/** Whether nothing that the run changes reaches the person's files before it is applied. */
export function isInWorktree({ root, project, cwd }: Run): boolean {
  return root !== project && isWithin(root, cwd)
}

/** Read anew for every call, so that a change of mode or rules reaches children that are already running. */
export function policyOf(parts: Parts<'store' | 'config' | 'hosts' | 'ephemeral'>, key: RunKey): Policy {
  const { store, config, hosts } = parts
  const chain = superiors(store, key)
  const run = chain[0] as Run
  // A forked conversation follows its source's mode and grants, but has an agent of its own.
  const lineage = chain.filter(({ conversation }) => conversation === run.conversation)
  const agents = lineage.map(({ profile, parent }) => ({
    name: `agent ${profile.agent}`,
    rules: profile.rules,
    mayAllow: !parent && profile.userWritten,
  }))
  // A read-only run, such as a reviewer, looks at work on behalf of the agent that started it.
  const caller = lineage.find(({ kind, profile }) => kind !== 'workflow' && kind !== 'pick' && !profile.readOnly)
  const reader = run.profile.readOnly ? (caller ?? run) : run
  let worktrees: Checkout[] | undefined
  return {
    mode: modeInForce(store, config, run, chain),
    readOnly: lineage.some(({ profile }) => profile.readOnly),
    project: run.root,
    cwd: run.cwd,
    inWorktree: isInWorktree(run),
    otherWorktrees: () =>
      (worktrees ??= store.runs.descendants(reader.key).flatMap(({ worktree }) => worktree?.checkout ?? [])),
    home: config.home,
    outputs: outputsOfTree(parts, run.tree),
    userHome: hosts.remoteOf(key)?.userHome() ?? config.userHome,
    sets: [...config.ruleSets(run.project), ...agents],
    grants: store.grants
      .heldBy(
        run,
        chain.map((superior) => superior.conversation),
      )
      .filter((grant) => !isTooWide(grant)),
    lookUp: (query) =>
      hosts.query('facts', { ...query, userHome: config.userHome, env: toolchainVariables(process.env) }, { run }),
  }
}

/** Those of the paths that a rule in the settings denies to `read`, or asks about. It needs no run. */
export async function barredByRules(
  { config, hosts }: Parts<'config' | 'hosts'>,
  { project, root, cwd }: Pick<Run, 'project' | 'root' | 'cwd'>,
  paths: string[],
): Promise<string[]> {
  const sets = config.ruleSets(project)
  if (!paths.length || !worstCase(sets, 'read')) return []
  const { home, userHome } = config
  const lookUp: Policy['lookUp'] = (query) => hosts.query('facts', { ...query, userHome, env: {} })
  const allowed = await readable(paths, {
    mode: 'full',
    readOnly: false,
    project: root,
    cwd,
    home,
    userHome,
    sets,
    grants: [],
    lookUp,
  })
  return paths.filter((_, index) => !allowed[index])
}
