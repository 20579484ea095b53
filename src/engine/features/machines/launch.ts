// How a machine is reached: the program that leads there, what is sent first, and what its failures mean.
import boot from '../../../../resources/machine/boot.cjs?raw'
import type { MachineSettings } from '../../../protocol/settings'
import { oneLine } from '../../../protocol/text'

/** Begins each line of the boot script, among whatever a log-in prints. */
export const MARK = '@offshoot@'

/** They come after the person's own arguments, and for ssh the first value counts. Host keys are left to their config. */
const SSH_OPTIONS = [
  ...['BatchMode=yes', 'ConnectTimeout=20', 'ForwardAgent=no', 'ForwardX11=no'],
  ...['ClearAllForwardings=yes', 'RemoteCommand=none'],
].flatMap((option) => ['-o', option])

/** A job that still waits in the queue reads no input, so the end of that would go unnoticed and the job would stay. */
const UNTIL_INPUT_ENDS = '{ cat; sleep 1; kill 0; } | { srun "$@"; kill 0; }'

/** What ssh, srun and container tools need to find their settings. Some pass on all that they are given. */
const LAUNCHER_VARIABLES =
  /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|SSH_AUTH_SOCK|KRB5(CCNAME|_CONFIG)|XDG_(CONFIG_HOME|RUNTIME_DIR)|SLURM_(CONF|CONF_SERVER|CLUSTERS|ACCOUNT|PARTITION)|DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY)|CONTAINER_HOST|KUBECONFIG|AWS_(PROFILE|REGION)|CLOUDSDK_CONFIG)$/

const quoted = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`

export function launcherEnvironment(env: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => LAUNCHER_VARIABLES.test(name)))
}

/** It runs a bare `sh` there, which takes the rest on its input. So it does not matter how a prefix quotes its arguments. */
export function commandLine({ ssh, slurm, command }: MachineSettings): string[] {
  if (command) return [...command, 'sh']
  const srun = slurm && ['--unbuffered', '--ntasks=1', '--job-name=offshoot', '--chdir=/', ...slurm, 'sh']
  const there = srun ? ['sh', '-c', UNTIL_INPUT_ENDS, 'sh', ...srun] : ['sh']
  if (!ssh) return there
  const args = [ssh].flat()
  return ['ssh', ...args.slice(0, -1), '-T', ...SSH_OPTIONS, '--', ...args.slice(-1), there.map(quoted).join(' ')]
}

/** One compound command, so that the shell has read all of it before Node takes over the input. */
export function bootScript({ node = 'node' }: MachineSettings, version: string): string {
  const program = node.startsWith('~/') ? `"$HOME"${quoted(node.slice(1))}` : quoted(node)
  const need = (what: string, problem: string) =>
    `command -v ${what} >/dev/null || { printf '\\n%s\\n' ${quoted(MARK + JSON.stringify({ problem }))}; exit 1; }`
  const steps = [
    need(program, `Node was not found there as "${node}". Install Node 22 or later, or set "node" to its path.`),
    need('git', 'Git was not found there. Install it.'),
    `exec ${program} -e ${quoted(boot)} ${MARK} ${version}`,
  ]
  return `{ ${steps.join('; ')}; }\n`
}

/** Trying again does not help with these. */
const CAUSES: [RegExp, (host: string) => string][] = [
  [
    /IDENTIFICATION HAS CHANGED/,
    (host) => `The host key of ${host} has changed. Find out why before you correct your known_hosts file.`,
  ],
  [
    /Host key verification failed/,
    (host) => `The host key of ${host} is unknown. Connect once with ssh in a terminal, check the key and accept it.`,
  ],
  [
    /Permission denied \(|Too many authentication failures/,
    (host) => `${host} refused the log-in. Offshoot cannot type a password: use a key, and add it to your ssh agent.`,
  ],
  [/srun: (command )?not found/, () => 'srun was not found. If Slurm is on a login node, name that in "ssh".'],
  [
    /Submit\w*Limit|job submit limit|nodes are busy|queue is full|Immediate execution impossible/i,
    () => 'The Slurm queue is full. Try later, or lower "slots".',
  ],
  [/Unable to allocate resources(?!: Unable to contact)|srun: (unrecognized|invalid)/, () => 'Slurm refused the job.'],
]

/** Why the program ended, from what it printed. */
export function explain({ ssh }: MachineSettings, printed: string): { reason: string; isLasting: boolean } {
  const said = oneLine(printed.trim().split('\n').slice(-3).join(' '), 400)
  const cause = CAUSES.find(([pattern]) => pattern.test(printed))?.[1]([ssh ?? 'it'].flat().at(-1) ?? '')
  return { reason: cause ? `${cause} (${said})` : said || 'The connection ended.', isLasting: Boolean(cause) }
}
