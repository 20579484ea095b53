import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { isRoot } from './platform.js'
import { attempt, fail, say } from './processes.js'

/** For each need, the Debian package that brings a library or program. The `t64` names are those of newer releases. */
const NEEDS = {
  electron: {
    'libgtk-3.so.0': 'libgtk-3-0t64 | libgtk-3-0', // brings the X libraries and a font
    'libnss3.so': 'libnss3',
    'libasound.so.2': 'libasound2t64 | libasound2',
    'libgbm.so.1': 'libgbm1',
  },
  sandbox: { bwrap: 'bubblewrap' },
  pullRequests: { gh: 'gh' },
  browser: { chromium: 'chromium' },
  packaging: { 'dpkg-deb': 'dpkg' },
  condaDownload: { curl: 'curl', unzip: 'unzip', zstd: 'zstd' },
  desktopServices: {
    'dbus-daemon': 'dbus-daemon | dbus',
    'dbus-send': 'dbus-bin | dbus',
    'gnome-keyring-daemon': 'gnome-keyring',
    'secret-tool': 'libsecret-tools',
    dunst: 'dunst', // brings libnotify
    xdotool: 'xdotool',
    Xvfb: 'xvfb',
  },
  virtualDisplay: { 'xvfb-run': 'xvfb', xauth: 'xauth' },
}

export const debianPackagesFor = (needs) => needs.flatMap((need) => Object.values(NEEDS[need]))

export const onPath = (program) =>
  (process.env.PATH ?? '').split(delimiter).some((dir) => existsSync(join(dir, program)))

/** Looks for the files and not for package names, so the answer holds on any distribution. */
function missingFor(needs) {
  const libraries = spawnSync('/sbin/ldconfig', ['-p'], { encoding: 'utf8' }).stdout ?? ''
  return needs
    .flatMap((need) => Object.entries(NEEDS[need]))
    .filter(([file]) => !(libraries.includes(`\t${file} `) || onPath(file)))
}

/**
 * On Linux, installs what is missing when root has apt, and otherwise prints the command that does.
 * Exits if a `required` need stays unmet; a `wanted` one only warns.
 */
export function ensureSystemPackages({ required = [], wanted = [] }) {
  if (process.platform !== 'linux') return
  const missing = missingFor([...required, ...wanted])
  if (missing.length === 0) return

  const packages = missing.map(([, name]) => name).join(', ')
  const install = ['apt-get', 'satisfy', '-y', '--no-install-recommends']
  if (isRoot && onPath('apt-get')) {
    say(`installing system packages: ${packages}`)
    const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' }
    attempt(['apt-get', 'update', '-qq'], { env })
    if (attempt([...install, '-qq', packages], { env, stdio: ['ignore', 'ignore', 2] })) return
  }

  const report = missingFor(required).length > 0 ? fail : say
  report(
    `this system lacks ${missing.map(([file]) => file).join(', ')}. On Debian or Ubuntu, run:\n` +
      `  ${isRoot ? '' : 'sudo '}${install.join(' ')} '${packages}'`,
  )
}
