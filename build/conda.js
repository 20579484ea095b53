import { spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, join } from 'node:path'
import { ensureSystemPackages, onPath } from './system-packages.js'

const fileNameOf = ({ name, version, build }) => `${name}-${version}-${build}.conda`

function outputOf([program, ...args], options) {
  const { error, status, stdout, stderr } = spawnSync(program, args, { encoding: 'utf8', ...options })
  if (status !== 0) throw new Error(`${basename(program)} failed: ${error?.message ?? stderr.trim()}`)
  return stdout
}

function verify(archive, expected) {
  const sha256 = createHash('sha256').update(readFileSync(archive)).digest('hex')
  if (sha256 !== expected) throw new Error(`${basename(archive)} has sha256 ${sha256}, not ${expected}`)
}

/** micromamba knows the user's mirrors and proxies, and unpacks what it downloads. */
function throughMicromamba(micromamba, wanted, scratch) {
  const spec = `${wanted.name}=${wanted.version}`
  const { result } = JSON.parse(outputOf([micromamba, 'search', spec, '-c', 'conda-forge', '--json']))
  const url = result.pkgs.find(({ build }) => build === wanted.build)?.url
  if (!url) throw new Error(`your conda-forge channel has no ${spec}=${wanted.build}`)

  const env = { ...process.env, CONDA_PKGS_DIRS: scratch }
  outputOf([micromamba, 'create', '-y', '--download-only', '-p', join(scratch, 'env'), url], { env })
  const found = readdirSync(scratch, { recursive: true }).find((path) => basename(path) === fileNameOf(wanted))
  if (!found) throw new Error(`micromamba did not download ${fileNameOf(wanted)}`)
  verify(join(scratch, found), wanted.sha256)
  return join(scratch, found.replace(/\.conda$/, ''))
}

/** The address under which the user's conda channels lie. */
function channelAlias() {
  if (process.env.CONDA_CHANNEL_ALIAS) return process.env.CONDA_CHANNEL_ALIAS
  const condarc = join(homedir(), '.condarc')
  const written = existsSync(condarc) && /^channel_alias:\s*["']?([^\s"']+)/m.exec(readFileSync(condarc, 'utf8'))
  if (written) return written[1]
  if (onPath('conda')) return /\S+:\/\/\S+/.exec(outputOf(['conda', 'config', '--show', 'channel_alias']))?.[0]
}

function fromChannel(alias, wanted, scratch) {
  ensureSystemPackages({ required: ['condaDownload'] })
  const url = `${alias.replace(/\/$/, '')}/conda-forge/linux-64/${fileNameOf(wanted)}`
  const archive = join(scratch, fileNameOf(wanted))
  // Unlike Node's fetch, curl follows the system's proxy and certificate settings.
  outputOf(['curl', '--fail', '--silent', '--show-error', '--location', '--output', archive, '--url', url])
  verify(archive, wanted.sha256)
  const contents = `pkg-${basename(archive, '.conda')}.tar.zst`
  outputOf(['unzip', '-q', archive, contents], { cwd: scratch })
  outputOf(['tar', '--zstd', '--no-same-owner', '-xf', contents], { cwd: scratch })
  return scratch
}

/**
 * Downloads one linux-64 package of conda-forge into `scratch` and unpacks it, without running anything in it. Returns
 * its folder once the checksum holds.
 */
export function fetchCondaPackage(wanted, scratch) {
  const micromamba = process.env.MAMBA_EXE || (onPath('micromamba') && 'micromamba')
  if (micromamba) return throughMicromamba(micromamba, wanted, scratch)
  const alias = channelAlias()
  if (alias) return fromChannel(alias, wanted, scratch)
  throw new Error('to reach conda-forge, put micromamba or conda on the PATH, or set CONDA_CHANNEL_ALIAS to its server')
}
