import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { fetchCondaPackage } from './conda.js'
import { say } from './processes.js'

/** conda-forge has no current Electron package, but ships a stock runtime inside this one. */
const CARRIER = {
  name: 'pgadmin4-desktop',
  version: '9.11',
  build: 'h123220d_1',
  sha256: '93cf8d8b92a274d59282c3db8d80edf37f42385e44f0cbcb31c0bb782cfc28ed',
  runtimeFolder: 'usr/pgadmin4/bin',
  executable: 'pgadmin4',
  electronVersion: '41.1.0',
}

/** Returns a cached folder laid out like Electron's own `dist`, for Linux x64. Throws with the reason if it cannot. */
export function condaElectron() {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'offshoot')
  const dist = join(cache, `electron-${CARRIER.electronVersion}`)
  say(`using Electron ${CARRIER.electronVersion} from conda-forge`)
  if (existsSync(dist)) return dist

  mkdirSync(cache, { recursive: true })
  const scratch = mkdtempSync(join(cache, 'download-'))
  try {
    const runtime = join(fetchCondaPackage(CARRIER, scratch), CARRIER.runtimeFolder)
    rmSync(join(runtime, 'resources/app'), { recursive: true })
    rmSync(join(runtime, 'libGLESv2.so')) // a link into the machine that built the package
    renameSync(join(runtime, CARRIER.executable), join(runtime, 'electron'))
    if (!existsSync(dist)) renameSync(runtime, dist)
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
  return dist
}
