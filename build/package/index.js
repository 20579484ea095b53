import { readFileSync, rmSync } from 'node:fs'
import { join, relative } from 'node:path'
import { build } from 'electron-builder'
import { root } from '../paths.js'
import { fail, say } from '../processes.js'
import { builderConfig } from './builder-config.js'
import { makeArchive, makeDeb } from './linux.js'

const output = join(root, 'dist')

/** The folder that Electron's download unpacks to. */
const distOf = (electron) => join(electron, process.platform === 'darwin' ? '../../../..' : '..')

/**
 * Fills `dist/` with this platform's packages. `targets` are further ones of electron-builder, such as `AppImage`. The
 * builder downloads its tools for those, for a dmg and for NSIS; the .deb and the archive need no network.
 */
export async function makePackages(electron, targets = []) {
  if (process.env.OFFSHOOT_OUT) fail('packages are made from the default build. Unset OFFSHOOT_OUT.', 2)
  rmSync(output, { recursive: true, force: true })
  const dist = distOf(electron)
  const config = builderConfig(dist, readFileSync(join(dist, 'version'), 'utf8').trim())
  const isLinux = process.platform === 'linux'
  if (isLinux) config.linux.target = ['dir', ...targets]
  const made = await build({ projectDir: root, config, publish: 'never' })
  if (isLinux) {
    const app = join(output, process.arch === 'x64' ? 'linux-unpacked' : `linux-${process.arch}-unpacked`)
    made.push(makeDeb(app), makeArchive(app))
  }
  for (const file of made) say(`made ${relative(root, file)}`)
}
