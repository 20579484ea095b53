import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { homedir, tmpdir } from 'node:os'
import { join } from 'node:path'
import { vi } from 'vitest'
import { tinyModel } from './llama-model'

const isOnPath = (program) => !spawnSync(program, ['--version']).error

function findOrInstall() {
  if (isOnPath('llama-server')) return 'llama-server'
  const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'offshoot', 'llama.cpp')
  const program = join(prefix, 'bin', 'llama-server')
  if (existsSync(program)) return program
  if (!isOnPath('micromamba')) throw new Error('Put llama-server on PATH, or micromamba so that it can be installed.')
  execFileSync('micromamba', [
    'create',
    '-qy',
    '-p',
    prefix,
    '--override-channels',
    '-c',
    'conda-forge',
    'llama.cpp=*=cpu*',
  ])
  return program
}

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address()
  await once(probe.close(), 'close')
  return port
}

/** A real llama-server on loopback with the model `tiny`, and one slot of this many tokens. */
export async function startLlama(contextWindow) {
  const program = findOrInstall()
  const folder = mkdtempSync(join(tmpdir(), 'offshoot-llama-'))
  writeFileSync(join(folder, 'tiny.gguf'), tinyModel())
  const port = await freePort()
  const options = {
    model: 'tiny.gguf',
    alias: 'tiny',
    host: '127.0.0.1',
    port,
    'ctx-size': contextWindow,
    parallel: 1,
    threads: 1,
  }
  const flags = Object.entries(options).flatMap(([name, value]) => [`--${name}`, String(value)])
  const env = { PATH: process.env.PATH, HOME: folder }
  const server = spawn(program, ['--jinja', ...flags], { cwd: folder, env, stdio: ['ignore', 'ignore', 'pipe'] })
  const closed = once(server, 'close')
  let log = ''
  server.stderr.on('data', (text) => {
    log = (log + text).slice(-2000)
  })

  const url = `http://127.0.0.1:${port}`
  const stop = async () => {
    server.kill('SIGKILL')
    await closed
    rmSync(folder, { recursive: true })
  }
  const isReady = () =>
    fetch(`${url}/health`).then(
      (response) => response.ok,
      () => false,
    )
  await vi.waitUntil(isReady, 30_000).catch(async () => {
    await stop()
    throw new Error(`llama-server did not start:\n${log}`)
  })
  return { url, stop }
}
