// A server works in the folder of the run that calls it. It has one set of roots and one working directory, so another
// folder takes another instance.
import { basename, resolve } from 'node:path'
import { isLive, type Run } from '../../../../protocol/runs'
import { isWithin, replaceFolder } from '../../../../system/paths'
import { runsProject } from '../../../../system/tools'
import type { ServerSpec } from '../../../config/plugins/server-specs'
import { judge } from '../../../policy/judge'
import { authorize } from '../../../runtime/requests'
import type { Call } from '../../../runtime/tool'
import type { Records } from '../../../store/store'
import type { ServerPool } from './pool'
import type { McpServer } from './server'

const SCRIPT = /^[^-].*\.([cm]?[jt]s|py|rb|sh|php|jar)$/
/** Given a script first, these load nothing from the working directory. */
const INTERPRETER = /^(node|electron|python[\d.]*|ruby|php|(ba|z)?sh)(\.exe)?$/i
/** Options and variables that tell a program where else to look for code. */
const CODE_OPTION =
  /^(-[CIr]|--(directory|project|prefix|cwd|dir|from|with|package|require|import|manifest-path)[\w-]*)(=|$)/
const CODE_VARIABLE = /^(|PYTHON|NODE_|CLASS|LD_LIBRARY_)PATH$|^(NODE_OPTIONS|RUBYLIB|VIRTUAL_ENV)$/

/** The instance of a server that works in this run's root. Starts nothing. */
export function instanceFor(pool: ServerPool, store: Records, server: McpServer, run: Run): McpServer {
  const { project, root, tree } = run
  if (root === project) return server.offerRoot(root) ? server : pool.instance(server, server.spec, root, () => true)
  const isAtWork = (other: Run) => isLive(other) || (!other.parent && Boolean(other.worktree?.checkout))
  const isNeeded = () => store.runs.inTree(tree).some((other) => other.root === root && isAtWork(other))
  return pool.instance(server, movedSpec(server.spec, project, root), root, isNeeded)
}

/**
 * A server runs outside the sandbox, and a worktree is edited unasked. So to start one that may take code from there is to run
 * an unsandboxed command.
 */
export async function permitStart(call: Call, { spec, isStarted }: McpServer): Promise<void> {
  const { project, root } = call.session.run()
  if (isStarted || root === project || !mayRunCodeOf(root, spec)) return
  const command = call.session.config.redact([spec.command, ...spec.args].join(' '))
  const why = `This starts the MCP server "${spec.name}" outside the sandbox, where it may run code that was changed in this worktree.`
  const access = { tool: 'bash', kind: 'command', command, cwd: root, unsandboxed: true } as const
  await authorize(call, access, undefined, async (...asked) => {
    const verdict = await judge(...asked)
    return verdict.action === 'ask' ? { ...verdict, why } : verdict
  })
}

function mayRunCodeOf(root: string, { command, args, env, folder, cwd }: ServerSpec): boolean {
  if (!command) return false
  const leadsThere = (text: string) => text.includes(root) || text.includes('CLAUDE_PROJECT_DIR')
  const isPointedThere =
    args.some((arg, at) => leadsThere(arg) && [arg, args[at - 1] ?? ''].some((word) => CODE_OPTION.test(word))) ||
    Object.entries(env).some(([name, value]) => CODE_VARIABLE.test(name) && leadsThere(value))
  if (isPointedThere) return true
  if (!isWithin(root, resolve(folder, cwd ?? '.')) && !leadsThere(cwd ?? '')) return false
  const name = basename(command)
  return INTERPRETER.test(name)
    ? !SCRIPT.test(args[0] ?? '')
    : name === command || name === 'env' || runsProject(name.replace(/\.\w+$/, ''))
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
