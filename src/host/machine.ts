// The workspace server on another machine, on stdin and stdout. `resources/machine/boot.cjs` installs and starts it.
import { execFileSync, spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { homedir, tmpdir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { type Handlers, Peer } from '../protocol/peer'
import { statOf } from '../system/files'
import { platform } from '../system/platform'
import { type MachineCallbacks, type MachineMethods, machineFolders } from '../workspace/interface'
import { Copies } from '../workspace/machines/copies'
import { type RunSetup, touch } from '../workspace/machines/prepared'
import { createWorkspace, serveUntilClosed } from '../workspace/server'
import { removeAll } from '../workspace/snapshots/files'

const BEAT_SECONDS = 5
/** The engine answers every beat, so after this much silence its computer is asleep or cut off. */
const LEASE_SECONDS = 120
const SETUP_SECONDS = 1800
const UNUSED_MS = 14 * 86_400_000

const server = import.meta.dirname
const base = realpathSync(join(server, '../..'))
const { home } = machineFolders(base)
mkdirSync(home, { recursive: true })

const hasBash = !spawnSync('bash', ['--version']).error
// Commands get the Node that was named for this machine.
const path = (process.env.PATH ?? '/usr/bin:/bin').split(delimiter)
const own = path.includes(dirname(process.execPath)) ? [] : [dirname(process.execPath)]
process.env.PATH = [...own, ...path, ...(hasBash ? [] : [join(server, 'bin')])].join(delimiter)
console.log = console.error

const engine = new Peer<MachineCallbacks, MachineMethods>((text) => process.stdout.write(text))
const { handlers: workspace } = createWorkspace(realpathSync(mkdtempSync(join(tmpdir(), 'offshoot-'))), engine)

const runSetup: RunSetup = async ({ command, env, confined }, { run, cwd }, signal) => {
  const context = { signal, progress: () => {} }
  const isConfined = confined && !(await workspace.sandboxProblem(null, context))
  const confinement = isConfined ? { project: cwd, writable: [cwd], home, network: true } : undefined
  const input = { command, timeoutSeconds: SETUP_SECONDS }
  const request = { run, callId: 'machine-setup', name: 'bash', input, cwd, env, confinement } as const
  const { isError, text, longOutput = '' } = await workspace.tool(request, context)
  if (isError) throw new Error(`${longOutput.slice(-2000)}${text}`)
}
const copies = new Copies(base, runSetup)

async function describe() {
  // These are the stand-ins from `resources/machine/`.
  const [pty, ripgrep] = await Promise.all([import('node-pty'), import('@vscode/ripgrep')])
  const lacks = [
    !hasBash && 'It has no bash, so commands run in sh.',
    Reflect.get(pty, 'usesPipes') && 'The terminal library does not load there, so commands run without a terminal.',
    Reflect.get(ripgrep, 'usesPlainSearch') &&
      "It has no ripgrep, so searches are slower and use JavaScript's patterns.",
  ]
  const git = execFileSync('git', ['--version'], { encoding: 'utf8' }).trim().replace('version ', '')
  return {
    base,
    userHome: realpathSync(homedir()),
    env: process.env as Record<string, string>,
    summary: `${platform.name} ${process.arch}, Node ${process.versions.node}, ${git}`,
    lacks: lacks.filter(Boolean),
  }
}

async function removeUnused(): Promise<void> {
  await touch(server)
  for (const kind of ['servers', 'copies', 'discarded', 'prepared', 'projects', 'home/outputs']) {
    for (const name of await readdir(join(base, kind)).catch(() => [])) {
      const entry = statOf(join(base, kind, name))
      if (entry && Date.now() - Number(entry.mtimeMs) > UNUSED_MS) await removeAll(join(base, kind, name))
    }
  }
}

const handlers: Handlers<MachineMethods> = {
  ...workspace,
  describe,
  knownTrees: (params) => copies.knownTrees(params),
  takePack: (params) => copies.takePack(params),
  keepTree: (params) => copies.keepTree(params),
  openCopy: (params, context) => copies.openCopy(params, context),
  updateCopy: (params) => copies.updateCopy(params),
  collectCopy: (params) => copies.collectCopy(params),
  leftInCopy: (params) => copies.leftInCopy(params),
  removeCopy: (params) => copies.removeCopy(params),
  discardCopy: (params) => copies.discardCopy(params),
}
await removeUnused().catch(console.error)
engine.serve(handlers)
serveUntilClosed(process.stdin, engine)
process.stdin.on('end', () => process.exit())
process.stdout.on('error', () => process.exit(1))

let [seconds, heardAt] = [0, 0]
process.stdin.on('data', () => {
  heardAt = seconds
})
setInterval(() => {
  if (++seconds - heardAt > LEASE_SECONDS || copies.isReplaced()) process.exit(1)
  if (seconds % BEAT_SECONDS === 0) engine.notify('beat', null)
}, 1000)
