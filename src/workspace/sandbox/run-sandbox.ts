// What a run's sandboxed commands share: a temp folder, a home, a loopback, and in a read-only run copies to write in.
import { homedir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import type { Confinement } from '../../protocol/permissions'
import { isLoopback, plainHost, portOf } from '../../system/addresses'
import { statOf } from '../../system/files'
import { isWithin } from '../../system/paths'
import { platform } from '../../system/platform'
import { Gate, type JudgeConnection, proxyEnvironment } from './gate'
import { furnishHome } from './home'
import { type Loopback, machineLoopback, Namespace } from './loopback'
import { type ConfinedLaunch, type Enclosure, existing, type Launch } from './policy'
import { confine, hiddenPaths } from './sandbox'
import { COPY_LIMITS, type Copy, ScratchCopy } from './scratch-copy'

const LIMITS =
  'This ran in the sandbox, which limits writes, the network, sockets, secret files and variables, and reads outside the project. If that is why it failed, ask with `unsandboxed`.'
const READ_ONLY = 'This session is read-only: the command ran in a sandbox that allows no changes.'
const IN_COPY =
  'This session is read-only: the command ran in a throw-away copy, and changed nothing in the project. Put what you want to read later in $TMPDIR.'
const LIMITS_OF_COPY =
  'The sandbox also limits sockets, secret files and reads outside the project, and `.git` is read-only.'
const TOO_LARGE = `${READ_ONLY} The project is too large for a throw-away copy (over ${COPY_LIMITS}), so write to $TMPDIR.`
/** How programs report what a sandbox does to them. A pipe or `|| true` hides the exit code, but not these. */
const BLOCKED =
  /(: |\] )(read-only file system|permission denied|operation not permitted|network is unreachable|device or resource busy)|\b(EROFS|EACCES|EPERM):|(connect|listen|getaddrinfo) (ENETUNREACH|EPERM|EAI_AGAIN)|could not resolve host|failure in name resolution/i

export const isBlockedMessage = (text: string) => BLOCKED.test(text)

export class RunSandbox {
  private readonly home: string
  private registries: { host: string; port: number }[] | undefined
  private opened: Promise<Loopback> | undefined
  private readonly copies = new Map<string, ScratchCopy>()
  /** Of the running commands, oldest first. */
  private readonly gates = new Set<Gate>()
  private readonly bridges = new Map<number, Promise<void>>()
  private closed = false

  constructor(private readonly temp: string) {
    this.home = join(dirname(temp), 'home')
  }

  async confine(launch: Launch, confinement: Confinement, judge: JudgeConnection): Promise<ConfinedLaunch & Enclosure> {
    const { inspects, network, readOnlySession } = confinement
    this.registries ??= furnishHome(this.home, launch.env.HOME || homedir(), launch.env).map((url) => ({
      host: plainHost(url.hostname) ?? '',
      port: portOf(url),
    }))
    const gate = new Gate(
      judge,
      this.registries.map(({ host }) => host),
    )
    const copies: Copy[] = []
    const end = () => {
      gate.close()
      this.gates.delete(gate)
      for (const copy of copies) copy.release()
    }
    try {
      const wanted = readOnlySession && !inspects ? foldersToCopy(launch, confinement) : []
      const leftOut = wanted.length > 0 ? existing([...hiddenPaths(launch, confinement), dirname(this.temp)]) : []
      for (const folder of wanted) copies.push(...[(await this.copyOf(folder).take(leftOut)) ?? []].flat())
      const { enter, env } = inspects || network ? { enter: undefined, env: {} } : await this.connect(gate, confinement)
      const inside = { scratch: this.temp, scratchHome: this.home, copies, enter }
      const confined = await confine({ ...launch, env: { ...launch.env, ...env } }, confinement, inside)
      let wasBlocked = false
      return {
        ...confined,
        cleanUp() {
          end()
          confined.cleanUp()
        },
        waitedMs: () => gate.waitedMs,
        watch(lines) {
          wasBlocked ||= isBlockedMessage(lines)
        },
        notes(failed) {
          const refused = [...gate.notes]
          gate.notes.clear()
          const limited = (failed && refused.length === 0) || wasBlocked
          wasBlocked = false
          if (copies.length > 0) return [...refused, ...(limited ? [LIMITS_OF_COPY] : []), IN_COPY]
          if (!limited) return refused
          return [...refused, wanted.length > 0 ? TOO_LARGE : readOnlySession ? READ_ONLY : LIMITS]
        },
      }
    } catch (error) {
      end()
      throw error
    }
  }

  loopback(): Promise<Loopback> {
    if (this.closed) return Promise.reject(new Error('Cancelled.'))
    this.opened ??= platform.sandbox === 'bubblewrap' ? Namespace.open() : Promise.resolve(machineLoopback)
    this.opened.catch(() => (this.opened = undefined))
    return this.opened
  }

  async close(): Promise<void> {
    this.closed = true
    const loopback = await this.opened?.catch(() => undefined)
    loopback?.close()
  }

  private async connect(gate: Gate, { localPorts = [] }: Confinement) {
    const loopback = await this.loopback()
    this.gates.add(gate)
    // Programs use no proxy for `localhost`, so the machine's servers that the person named get their ports inside.
    const local = [...localPorts.map((port) => ({ host: 'localhost', port })), ...(this.registries ?? [])]
    for (const { port } of local.filter(({ host }) => isLoopback(host))) {
      const bridge =
        this.bridges.get(port) ??
        loopback.occupy(port, (socket) => {
          const newest = [...this.gates].at(-1)
          if (newest) newest.passOn(socket, { host: '127.0.0.1', port })
          else socket.destroy()
        })
      this.bridges.set(port, bridge)
      await bridge
    }
    const address = await loopback.listen((socket) => gate.accept(socket), gate.closed)
    return { enter: loopback.enter, env: proxyEnvironment(address) }
  }

  private copyOf(folder: string): ScratchCopy {
    const copy =
      this.copies.get(folder) ?? new ScratchCopy(folder, join(dirname(this.temp), `copy-${this.copies.size}`))
    this.copies.set(folder, copy)
    return copy
  }
}

/** The project, and the other worktrees that the line names: a reviewer runs their tests. */
function foldersToCopy({ cwd, argv }: Launch, { project, visible = [] }: Confinement): string[] {
  const isNamedWorktree = (path: string) =>
    argv.at(-1)?.includes(basename(path)) && statOf(join(path, '.git'))?.isFile()
  const folders = existing([project, cwd, ...visible.filter(isNamedWorktree)])
  return folders.filter((folder) => !folders.some((other) => other !== folder && isWithin(other, folder)))
}
