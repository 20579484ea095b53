import { execFile, spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { tmpdir } from 'node:os'
import type { Platform, SystemCalls } from './interface'
import { linux } from './linux'
import { macos } from './macos'
import { unix } from './unix'
import { windows } from './windows'

const OUTPUT = { encoding: 'utf8', windowsHide: true, maxBuffer: 2 ** 26 } as const

export const systemCalls: SystemCalls = {
  env: process.env,
  tempFolder: tmpdir,
  exists: existsSync,
  run: ([file, ...args]) => spawnSync(file, args, OUTPUT).stdout ?? '',
  runAsync: ([file, ...args]) => new Promise((resolve) => execFile(file, args, OUTPUT, (_, text) => resolve(text))),
  signal(pid, signal) {
    try {
      return process.kill(pid, signal)
    } catch {
      return false
    }
  },
  sleep: (ms) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms),
}

const KNOWN: Partial<Record<NodeJS.Platform, typeof linux>> = { linux, darwin: macos, win32: windows }

/** The system that this process runs on. */
export const platform: Platform = KNOWN[process.platform]?.(systemCalls) ?? unix(systemCalls, process.platform)
