import { spawnSync } from 'node:child_process'
import { accessSync, constants, cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { fail, say } from './processes.js'
import { ensureSystemPackages } from './system-packages.js'

const require = createRequire(import.meta.url)

function packageFolder() {
  try {
    return dirname(require.resolve('electron'))
  } catch {
    fail('the electron package is not installed. In a checkout run `npm start`; otherwise reinstall Offshoot.')
  }
}

function isInstalled(folder) {
  const pathFile = join(folder, 'path.txt')
  return existsSync(pathFile) && existsSync(join(folder, 'dist', readFileSync(pathFile, 'utf8')))
}

function ensureWritable(folder) {
  try {
    accessSync(folder, constants.W_OK)
  } catch {
    const script = join(import.meta.dirname, 'fetch-electron.js')
    fail(`Electron is yet to be downloaded, and you may not write to ${folder}. Run once:\n  sudo node '${script}'`)
  }
}

async function install(folder) {
  ensureWritable(folder)
  ensureSystemPackages({ required: ['electron'] })
  say('downloading Electron')
  const official = spawnSync(process.execPath, [join(folder, 'install.js')], { encoding: 'utf8' })
  if (official.status === 0) return

  say(`Electron's own installer failed (${official.stderr.match(/^\w*Error.*/m)?.[0] ?? official.stderr.trim()})`)
  const otherWays =
    'Set ELECTRON_MIRROR to a mirror you can reach, or ELECTRON_OVERRIDE_DIST_PATH to an unpacked Electron.'
  if (process.platform !== 'linux' || process.arch !== 'x64') fail(otherWays)
  try {
    const { condaElectron } = await import('./conda-electron.js')
    cpSync(condaElectron(), join(folder, 'dist'), { recursive: true })
    writeFileSync(join(folder, 'path.txt'), 'electron')
  } catch (error) {
    fail(`that failed too: ${error.message}.\n${otherWays}`)
  }
}

/** Returns the Electron binary, fetching it first if need be. Afterwards `require('electron')` returns the same path. */
export async function ensureElectron() {
  const folder = packageFolder()
  if (!process.env.ELECTRON_OVERRIDE_DIST_PATH && !isInstalled(folder)) await install(folder)
  const binary = require('electron')
  if (!existsSync(binary)) fail(`there is no Electron at ${binary}. Correct or unset ELECTRON_OVERRIDE_DIST_PATH.`)
  return binary
}
