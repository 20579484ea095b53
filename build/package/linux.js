import { execFileSync } from 'node:child_process'
import { chmodSync, cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { root } from '../paths.js'
import { debianPackagesFor, ensureSystemPackages } from '../system-packages.js'

const { version, description } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'))

const run = (program, ...args) => execFileSync(program, args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 2] })

/** Where the files that the desktop looks for go, and where they come from. */
const SHARED = {
  'usr/share/applications/offshoot.desktop': 'build/package/offshoot.desktop',
  'usr/share/icons/hicolor/512x512/apps/offshoot.png': 'resources/icon.png',
  'usr/share/icons/hicolor/scalable/apps/offshoot.svg': 'resources/icon.svg',
  'usr/share/doc/offshoot/copyright': 'LICENSE',
}

function control(architecture, kibibytes) {
  const fields = {
    Package: 'offshoot',
    Version: version.replace('-', '~'), // so that a prerelease sorts before its release
    Architecture: architecture,
    Maintainer: 'Offshoot contributors',
    'Installed-Size': kibibytes,
    Depends: debianPackagesFor(['electron', 'sandbox']).join(', '),
    Recommends: 'git, xdg-utils, libnotify4',
    Section: 'devel',
    Priority: 'optional',
    Description: `AI agent that delegates to subagents\n ${description}.`,
  }
  return Object.entries(fields)
    .map(([name, value]) => `${name}: ${value}\n`)
    .join('')
}

/** Makes a Debian package beside the unpacked app, and returns its path. */
export function makeDeb(app) {
  ensureSystemPackages({ required: ['packaging'] })
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch
  const file = join(dirname(app), `offshoot_${version}_${architecture}.deb`)
  const tree = join(dirname(app), 'deb')
  cpSync(app, join(tree, 'opt/offshoot'), { recursive: true, verbatimSymlinks: true })
  for (const [to, from] of Object.entries(SHARED)) cpSync(join(root, from), join(tree, to))
  for (const folder of ['usr/bin', 'DEBIAN']) mkdirSync(join(tree, folder))
  symlinkSync('/opt/offshoot/offshoot', join(tree, 'usr/bin/offshoot'))
  writeFileSync(join(tree, 'DEBIAN/control'), control(architecture, Number.parseInt(run('du', '-sk', tree), 10)))
  run('chmod', '-R', 'u=rwX,go=rX', tree)
  // Chromium falls back on this helper where a user may not make namespaces, as on Ubuntu 24.04.
  chmodSync(join(tree, 'opt/offshoot/chrome-sandbox'), 0o4755)
  run('dpkg-deb', '--root-owner-group', '-Zxz', '-z1', '--build', tree, file)
  rmSync(tree, { recursive: true })
  return file
}

/** Makes an archive that unpacks to one folder and runs from anywhere, and returns its path. */
export function makeArchive(app) {
  const name = `offshoot-${version}-linux-${process.arch}`
  const file = join(dirname(app), `${name}.tar.gz`)
  const neutral = ['--owner=0', '--group=0', '--mode=u=rwX,go=rX', `--transform=s,^${basename(app)},${name},`]
  run('tar', '-czf', file, ...neutral, '-C', dirname(app), basename(app))
  return file
}
