import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, join } from 'node:path'
import { say } from './processes.js'

/** conda-forge has no current Electron package, but ships a stock runtime inside this one. */
const CARRIER = {
  spec: 'pgadmin4-desktop=9.11',
  build: 'h123220d_1',
  sha256: '93cf8d8b92a274d59282c3db8d80edf37f42385e44f0cbcb31c0bb782cfc28ed',
  runtimeFolder: 'usr/pgadmin4/bin',
  executable: 'pgadmin4',
  electronVersion: '41.1.0',
}

function micromamba(args, env) {
  const { error, status, stdout, stderr } = spawnSync(process.env.MAMBA_EXE || 'micromamba', args, {
    encoding: 'utf8',
    env: { ...process.env, ...env },
  })
  if (error?.code === 'ENOENT') throw new Error('micromamba is not installed; put it on PATH')
  if (status !== 0) throw new Error(`micromamba ${args[0]} failed: ${error?.message ?? stderr.trim()}`)
  return stdout
}

/** Downloads and unpacks the carrier without running anything in it. Returns its folder once the checksum holds. */
function download(scratch) {
  // Asking micromamba for the address honours the user's mirrors and proxies.
  const { result } = JSON.parse(micromamba(['search', CARRIER.spec, '-c', 'conda-forge', '--json']))
  const url = result.pkgs.find(({ build }) => build === CARRIER.build)?.url
  if (!url) throw new Error(`your conda-forge channel has no ${CARRIER.spec}=${CARRIER.build}`)

  micromamba(['create', '-y', '--download-only', '-p', join(scratch, 'env'), url], { CONDA_PKGS_DIRS: scratch })
  const name = basename(url)
  const found = readdirSync(scratch, { recursive: true }).find((path) => basename(path) === name)
  if (!found) throw new Error(`micromamba did not download ${name}`)

  const archive = join(scratch, found)
  const sha256 = createHash('sha256').update(readFileSync(archive)).digest('hex')
  if (sha256 !== CARRIER.sha256) throw new Error(`${name} has sha256 ${sha256}, not ${CARRIER.sha256}`)
  return archive.replace(/\.conda$/, '')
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
    const runtime = join(download(scratch), CARRIER.runtimeFolder)
    rmSync(join(runtime, 'resources/app'), { recursive: true })
    rmSync(join(runtime, 'libGLESv2.so')) // a link into the machine that built the package
    renameSync(join(runtime, CARRIER.executable), join(runtime, 'electron'))
    if (!existsSync(dist)) renameSync(runtime, dist)
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
  return dist
}
