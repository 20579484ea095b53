// A server works in the folder of the run that calls it. It has one set of roots and one working directory, so another
// folder takes another instance.
import { resolve } from 'node:path'
import { isLive, type Run } from '../../../../protocol/runs'
import { isWithin, replaceFolder } from '../../../../system/paths'
import type { ServerSpec } from '../../../config/plugins/server-specs'
import type { Records } from '../../../store/store'
import type { ServerPool } from './pool'
import type { McpServer } from './server'

const SCRIPT = /^[^-].*\.([cm]?[jt]s|py|rb|sh|php|jar)$/

/** The instance of a server that works in this run's root. Starts nothing. */
export function instanceFor(pool: ServerPool, store: Records, server: McpServer, run: Run): McpServer {
  const { project, root, tree } = run
  if (root === project) return server.offerRoot(root) ? server : pool.instance(server, server.spec, root, () => true)
  const isAtWork = (other: Run) => isLive(other) || (!other.parent && Boolean(other.worktree?.checkout))
  const isNeeded = () => store.runs.inTree(tree).some((other) => other.root === root && isAtWork(other))
  return pool.instance(server, movedSpec(server.spec, project, root), root, isNeeded)
}

/** Its program stays the project's: a server runs outside the sandbox, and a worktree's files are edited without asking. */
function movedSpec(spec: ServerSpec, project: string, root: string): ServerSpec {
  const moved = (text: string) => replaceFolder(text, project, root)
  const movedValues = (record: Record<string, string>) =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [name, moved(value)]))
  const cwd = resolve(spec.folder, spec.cwd ?? '.')
  const pinned = (written: string) => {
    const path = written.replace(
      /\$\{CLAUDE_(PROJECT_DIR|PLUGIN_ROOT)\}/,
      (whole, name) => spec.given[`CLAUDE_${name}`] ?? whole,
    )
    return /^[$@{]/.test(path) || !isWithin(project, cwd) ? path : resolve(cwd, path)
  }
  // A bare name that ends so may as well be a package, as in `npx chart.js`.
  const script =
    spec.command && !/(npx|bunx|uvx|pnpm|yarn)(\.\w+)?$/.test(spec.command)
      ? spec.args.findIndex((arg) => SCRIPT.test(arg))
      : -1
  const { CLAUDE_PROJECT_DIR } = spec.given
  return {
    ...spec,
    command: spec.command && /[\\/]/.test(spec.command) ? pinned(spec.command) : spec.command,
    args: spec.args.map((arg, index) => (index === script ? pinned(arg) : moved(arg))),
    env: movedValues(spec.env),
    cwd: spec.cwd && moved(spec.cwd),
    folder: moved(spec.folder),
    given: { ...spec.given, ...(CLAUDE_PROJECT_DIR && { CLAUDE_PROJECT_DIR: moved(CLAUDE_PROJECT_DIR) }) },
  }
}
