import type { RunKey } from '../../protocol/ids'
import type { Mode } from '../../protocol/permissions'
import type { Run } from '../../protocol/runs'
import type { Core } from '../app/core'
import type { Policy } from '../policy/judge'

/** The run, its ancestors, and the conversations from which an agent forked its own: all whose limits bind it. */
function superiors(core: Core, key: RunKey): Run[] {
  const lineage = core.store.runs.lineage(key)
  const fork = lineage.at(-1)?.fork
  return fork?.by === 'agent' && core.store.runs.find(fork.source)
    ? [...lineage, ...superiors(core, fork.source)]
    : lineage
}

/** The mode that the person chose for the run's conversation, or for the one that it follows. Null if they chose none. */
export function chosenMode(core: Core, key: RunKey, chain = superiors(core, key)): Mode | null {
  return chain.find(({ mode }) => mode)?.mode ?? null
}

export function modeInForce(core: Core, run: Run, chain?: Run[]): Mode {
  return chosenMode(core, run.key, chain) ?? core.config.settings(run.project).mode
}

/** Read anew for every call, so that a change of mode or rules reaches children that are already running. */
export function policyOf(core: Core, key: RunKey): Policy {
  const { store, config, hosts, home, userHome } = core
  const chain = superiors(core, key)
  const run = chain[0] as Run
  // A forked conversation follows its source's mode and grants, but has an agent of its own.
  const lineage = chain.filter(({ conversation }) => conversation === run.conversation)
  const agents = lineage.map(({ profile, parent }) => ({
    name: `agent ${profile.agent}`,
    rules: profile.rules,
    mayAllow: !parent && profile.userWritten,
  }))
  return {
    mode: modeInForce(core, run, chain),
    readOnly: lineage.some(({ profile }) => profile.readOnly),
    project: run.root,
    cwd: run.cwd,
    home,
    userHome,
    sets: [
      { name: 'your config', rules: config.settings().permission, mayAllow: true },
      { name: "the project's config", rules: config.projectRules(run.project), mayAllow: false },
      ...agents,
    ],
    grants: store.grants.heldBy(
      run,
      chain.map((superior) => superior.conversation),
    ),
    sandboxProblem: () => hosts.any().call('sandboxProblem', null),
  }
}
