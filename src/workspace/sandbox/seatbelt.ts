import { tmpdir } from 'node:os'
import { dirname, join, relative } from 'node:path'
import { isWithin } from '../../system/paths'
import { ENV_TEMPLATE_SUFFIXES, RIGHTS_NAMES } from '../../system/sensitive-paths'
import { placeLink } from './home'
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
  const { scratchHome, copies = [] } = policy
  // Nothing can be mounted, so the home and the copies have paths of their own, with links to what they share.
  const [home] = existing(policy.userHomes)
  if (home && scratchHome) {
    const paths = [...view.shown, ...view.links.map(({ path }) => path)].filter(
      (path) => path !== home && isWithin(home, path),
    )
    const isOutermost = (path: string) => !paths.some((other) => other !== path && isWithin(other, path))
    for (const path of paths.filter(isOutermost)) placeLink(scratchHome, relative(home, path), path)
  }
  for (const { folder, shared } of copies) for (const { source, inner } of shared) placeLink(folder, inner, source)
  const copy = copies.find(({ original }) => isWithin(original, launch.cwd))
  return {
    argv: ['/usr/bin/sandbox-exec', '-p', profile(policy, view, secretFiles), ...launch.argv],
    cwd: copy ? join(copy.folder, relative(copy.original, launch.cwd)) : launch.cwd,
    env: { ...launch.env, ...scratchEnvironment(policy.scratch), ...(scratchHome && { HOME: scratchHome }) },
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
  const { project, writable, visible = [], hidden, network, copies = [] } = policy
  const scratch = existing([policy.scratch, policy.scratchHome ?? [], ...copies.map(({ folder }) => folder)].flat())
  // A bare `mktemp` ignores TMPDIR here, and makes `tmp.XXXXXXXX` in the user's own temp folder.
  const bareTemp = `(require-all ${each('subpath', existing([tmpdir()]))} ${each('regex', ['/T/tmp\\.[A-Za-z0-9]+(/|$)'])})`
  const masked = [...hidden, ...existing(hidden)].filter((path) => !visible.includes(path))
  const inHome = [...visible, ...writable].filter(
    (path) => isWithin(policy.home, dirname(path)) && !isWithin(path, project),
  )
  const inProject = (pattern: string) => `${each('subpath', [project])} ${each('regex', [pattern])}`
  const template = each('regex', [`\\.${anyOf(ENV_TEMPLATE_SUFFIXES)}$`])
  const controls = writable.filter(isGitDirectory).flatMap((folder) => GIT_CONTROLS.map((name) => join(folder, name)))
  const rules = [
    '(version 1)',
    '(deny default)',
    '(allow file-read* process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)',
    veiled.length > 0 && `(deny file-read-data ${each('subpath', veiled)})`,
    // A program finds its working directory by listing the folders above it.
    `(allow file-read-data ${each('subpath', [...scratch, ...shown])} ${each('literal', [project, ...scratch].flatMap(ancestors))})`,
    '(allow signal process-info* (target same-sandbox))',
    `(allow mach-lookup ${each('global-name', network ? [...SERVICES, ...NETWORK_SERVICES] : SERVICES)})`,
    `(allow file-write-data file-ioctl ${each('regex', ['^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+)$'])})`,
    `(allow file-write* ${each('subpath', [...scratch, ...writable])})`,
    `(allow file-read-data file-write* ${bareTemp})`,
    `(deny file-write* (require-all ${inProject(`/${anyOf(RIGHTS_NAMES)}(/|$)`)}))`,
    `(deny file-write* (require-all ${inProject(`/${anyCase('.git')}((/modules/.+)?/${anyOf(GIT_CONTROLS)}(/.*)?)?$`)}))`,
    controls.length > 0 && `(deny file-write* ${each('subpath', controls)})`,
    `(deny file-read* file-read-data file-write* ${each('subpath', masked)})`,
    // A hook's plugin, transcript and data.
    inHome.length > 0 && `(allow file-read* file-read-data ${each('subpath', inHome)})`,
    ...inHome.filter((path) => writable.includes(path)).map((path) => `(allow file-write* ${each('subpath', [path])})`),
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
