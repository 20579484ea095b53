import { dirname, join } from 'node:path'
import { ENV_TEMPLATE_SUFFIXES, RIGHTS_NAMES } from '../../system/sensitive-paths'
import { type Backend, existing, GIT_CONTROLS, isGitDirectory, type Policy, scratchEnvironment } from './policy'
import { surveyView } from './survey'
import { type View, viewOf } from './view'

/** The system services that ordinary programs need to start. Others could act for the command outside the sandbox. */
const SERVICES = [
  'com.apple.system.opendirectoryd.libinfo',
  'com.apple.system.opendirectoryd.membership',
  'com.apple.system.notification_center',
  'com.apple.system.logger',
  'com.apple.logd',
  'com.apple.bsd.dirhelper',
]
const NETWORK_SERVICES = [
  'com.apple.trustd.agent',
  'com.apple.networkd',
  'com.apple.SystemConfiguration.configd',
  'com.apple.SystemConfiguration.DNSConfiguration',
]

export const seatbelt: Backend = async (launch, policy) => {
  const view = viewOf(launch, policy)
  const { secretFiles } = await surveyView(view, policy)
  return {
    argv: ['/usr/bin/sandbox-exec', '-p', profile(policy, view, secretFiles), ...launch.argv],
    cwd: launch.cwd,
    env: { ...launch.env, ...scratchEnvironment(policy.scratch) },
    cleanUp() {},
  }
}

const quote = (text: string) => `"${text.replace(/["\\]/g, '\\$&')}"`
const each = (filter: string, values: string[]) => values.map((value) => `(${filter} ${quote(value)})`).join(' ')
/** The usual file system ignores letter case, and these patterns have no flag for that. */
const anyCase = (name: string) => name.replaceAll('.', '\\.').replace(/[a-z]/g, (c) => `[${c}${c.toUpperCase()}]`)
const anyOf = (names: readonly string[]) => `(${names.map(anyCase).join('|')})`

const ancestors = (path: string): string[] =>
  dirname(path) === path ? [] : [dirname(path), ...ancestors(dirname(path))]

/** Of rules for one operation the later wins. But one for `file-read-data` beats one for `file-read*`, wherever it stands. */
function profile(policy: Policy, { veiled, shown }: View, secretFiles: string[]): string {
  const { project, writable, visible = [], scratch, hidden, network } = policy
  const masked = [...hidden, ...existing(hidden)].filter((path) => !visible.includes(path))
  const inProject = (pattern: string) => `${each('subpath', [project])} ${each('regex', [pattern])}`
  const template = each('regex', [`\\.${anyOf(ENV_TEMPLATE_SUFFIXES)}$`])
  const controls = writable.filter(isGitDirectory).flatMap((folder) => GIT_CONTROLS.map((name) => join(folder, name)))
  const rules = [
    '(version 1)',
    '(deny default)',
    '(allow file-read* process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)',
    veiled.length > 0 && `(deny file-read-data ${each('subpath', veiled)})`,
    // A program finds its working directory by listing the folders above it.
    `(allow file-read-data ${each('subpath', [scratch, ...shown])} ${each('literal', ancestors(project))})`,
    '(allow signal process-info* (target same-sandbox))',
    `(allow mach-lookup ${each('global-name', network ? [...SERVICES, ...NETWORK_SERVICES] : SERVICES)})`,
    `(allow file-write-data file-ioctl ${each('regex', ['^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+)$'])})`,
    `(allow file-write* ${each('subpath', [scratch, ...writable])})`,
    `(deny file-write* (require-all ${inProject(`/${anyOf(RIGHTS_NAMES)}(/|$)`)}))`,
    `(deny file-write* (require-all ${inProject(`/${anyCase('.git')}((/modules/.+)?/${anyOf(GIT_CONTROLS)}(/.*)?)?$`)}))`,
    controls.length > 0 && `(deny file-write* ${each('subpath', controls)})`,
    `(deny file-read* file-read-data file-write* ${each('subpath', masked)})`,
    secretFiles.length > 0 && `(deny file-read-data file-write* ${each('literal', secretFiles)})`,
    // This also covers a file that appears while the command runs.
    `(deny file-read-data file-write* (require-all ${inProject(`/${anyCase('.env')}(\\.[^/]+)?$`)} (vnode-type REGULAR-FILE) (require-not ${template})))`,
    policy.outputs && `(allow file-read* file-read-data ${each('subpath', [policy.outputs])})`,
    visible.length > 0 && `(allow file-read-data ${each('literal', visible)})`,
    '(allow network-bind network-inbound (local ip "localhost:*"))',
    '(allow network-outbound (remote ip "localhost:*"))',
    network && '(allow system-socket)',
    network && '(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))',
  ]
  return rules.filter(Boolean).join('\n')
}
