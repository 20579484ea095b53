// Stands in for node-pty on another machine. Where its binary does not load, commands run on pipes.
import { spawn as spawnPiped } from 'node:child_process'
import { createRequire } from 'node:module'
import { constants } from 'node:os'

function load() {
  try {
    return createRequire(import.meta.url)('./real/lib/index.js')
  } catch {
    return undefined
  }
}

function onPipes(file, args, { cwd, env }) {
  const child = spawnPiped('/bin/sh', ['-c', 'exec "$@" 2>&1', 'sh', file, ...args], { cwd, env, detached: true })
  child.stdin.on('error', () => {})
  return {
    pid: child.pid,
    write: (data) => (data === '\x04' ? child.stdin.end() : child.stdin.write(data.replaceAll('\r', '\n'))),
    onData: (take) => child.stdout.setEncoding('utf8').on('data', (text) => take(text.replaceAll('\n', '\r\n'))),
    onExit: (take) => child.on('exit', (exitCode, signal) => take({ exitCode, signal: constants.signals[signal] })),
  }
}

const real = load()
export const usesPipes = !real
export const spawn = real?.spawn ?? onPipes
