import { execFile } from 'node:child_process'
import { mkdir, mkdtemp, realpath, rm } from 'node:fs/promises'
import { homedir, tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { messageOf, Refusal } from '../../protocol/errors'
import type { Confinement } from '../../protocol/permissions'
import { oneLine } from '../../protocol/text'
import { platform } from '../../system/platform'
import { CREDENTIAL_PATHS } from '../../system/sensitive-paths'
import { bubblewrap } from './bubblewrap'
import type { Backend, ConfinedLaunch, Inside, Launch } from './policy'
import { seatbelt } from './seatbelt'

const BACKENDS = { bubblewrap, seatbelt } satisfies Record<string, Backend>
const PROBE_MS = 10_000

const userHomesOf = ({ env }: Launch) => [...new Set([env.HOME || homedir(), homedir()])]

export function hiddenPaths(launch: Launch, { home }: Confinement): string[] {
  return [home, ...userHomesOf(launch).flatMap((folder) => CREDENTIAL_PATHS.map((path) => join(folder, path)))]
}

/** The same launch inside the OS sandbox. */
export async function confine(launch: Launch, confinement: Confinement, inside: Inside): Promise<ConfinedLaunch> {
  const backend = platform.sandbox && BACKENDS[platform.sandbox]
  if (!backend) throw new Refusal('Offshoot has no sandbox for this operating system.')
  await mkdir(inside.scratch, { recursive: true })
  return backend(launch, {
    ...confinement,
    ...inside,
    scratch: await realpath(inside.scratch),
    hidden: hiddenPaths(launch, confinement),
    userHomes: userHomesOf(launch),
  })
}

let probed: Promise<string | null> | undefined

/** Null if a command can be confined here, else why not. Found out once, by trying. */
export function sandboxProblem(): Promise<string | null> {
  probed ??= probe().then(
    () => null,
    (error) => (error instanceof Refusal ? error.message : explain(error)),
  )
  return probed
}

async function probe(): Promise<void> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'offshoot-probe-')))
  try {
    const launch = { argv: ['/bin/sh', '-c', ':'], cwd: folder, env: {} }
    const confinement = { project: folder, writable: [], home: join(folder, 'home'), network: false }
    const { argv, env } = await confine(launch, confinement, { scratch: join(folder, 'scratch') })
    const [file = '', ...args] = argv
    await promisify(execFile)(file, args, { cwd: folder, env, timeout: PROBE_MS })
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

function explain(error: { stderr?: string }): string {
  const advice =
    platform.sandbox === 'bubblewrap' ? ' Check that this system lets bubblewrap make user namespaces.' : ''
  return `The sandbox does not start (${oneLine(error.stderr || messageOf(error), 300)}).${advice}`
}
