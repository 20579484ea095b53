import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect } from '@playwright/test'
import { call } from '../support/model-server'
import { root } from '../support/paths'

export const isWindows = process.platform === 'win32'

/** Resolves to what the program printed. A shell is what finds a `.cmd` on Windows. */
export async function run(program, args, options) {
  const [file, ...rest] = [program, ...args].map((word) => (isWindows ? `"${word}"` : word))
  const running = promisify(execFile)(file, rest, { shell: isWindows, ...options })
  running.child.stdin.end()
  return (await running).stdout
}

const CHILD_CALLS = [
  { name: 'grep', input: { pattern: 'needle' } },
  { name: 'bash', input: { command: 'test -t 1 && echo "terminal $((6 * 7))"; touch ../outside' } },
  { name: 'mcp__m__look', input: {} },
]

/** A world in which a child uses each part that is not plain JavaScript, and its results become the answer. */
export async function jobWorld(makeWorld) {
  const world = await makeWorld({
    files: { 'notes.txt': 'a needle in here\n' },
    script({ first, turn, last }) {
      if (turn > 0) return last
      return first.includes('Try the tools') ? { calls: CHILD_CALLS } : call('subagent', { task: 'Try the tools' })
    },
  })
  const server = [join(root, 'test/extensions/stdio-server.mjs'), join(world.root, 'mcp.log'), 'plain']
  world.writeConfig({
    mode: isWindows ? 'full' : 'auto', // Windows has no sandbox.
    permission: { mcp__m__look: 'allow' },
    mcp: { m: { command: process.execPath, args: server } },
  })
  return world
}

export function expectJobDone(answer) {
  expect(answer).toMatch(/notes\.txt.*a needle in here/s)
  expect(answer).toContain('terminal 42')
  expect(answer).toContain('look got {}')
}
