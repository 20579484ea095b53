// The real policy, with the paths of Windows and a disk on which everything exists.
import { expect, test, vi } from 'vitest'
import { judge } from '../../src/engine/policy/judge'

vi.mock('node:path', async (original) => {
  const { win32 } = await original()
  return { ...win32, default: win32 }
})
vi.mock('../../src/system/platform', async () => {
  const { windows } = await import('../../src/system/platform/windows')
  const { fakeSystem } = await import('./system')
  return { platform: windows(fakeSystem({ temp: 'C:\\Users\\me\\Temp' })) }
})

const { resolve } = await import('node:path')
const project = 'C:\\work\\app'
const found = (path) => ({
  written: resolve(project, path),
  real: resolve(project, path),
  exists: true,
  parentExists: true,
})

const lookedAt = []

async function actionOn(command, rules, mode = 'full') {
  const policy = {
    ...{ mode, project, cwd: project, home: 'C:\\Users\\me\\.offshoot', userHome: 'C:\\Users\\me', grants: [] },
    sets: [{ name: 'your config', rules, mayAllow: true }],
    async lookUp({ paths, globs }) {
      lookedAt.push(...paths, ...globs.map(({ glob }) => glob))
      return { paths: paths.map(found), globs: [], toolchains: [], sandboxProblem: 'None.' }
    },
  }
  return (await judge({ tool: 'bash', kind: 'command', command, cwd: project }, policy)).action
}

test.each([
  'C:\\Users\\me\\vault\\*',
  'c:/users/me/vault',
  '/c/Users/me/vault/**',
  '~\\vault',
  '..\\..\\Users\\me\\vault',
])('a rule that denies %s meets every spelling of a file there, and no other file', async (pattern) => {
  const rules = { read: { [pattern]: 'deny' } }
  const lines = [
    'cat /c/Users/me/vault/key',
    'cat /cygdrive/C/users/ME/vault/key',
    'cat /d/../c/Users/me/vault/key',
    'cat /tmp/../c/Users/me/vault/key',
    'cat c:/Users/me/vault/key',
    "cat 'C:\\Users\\me\\vault\\key'",
    "cat '\\\\?\\C:\\Users\\me\\vault\\key'",
    'cd /c/Users/me && cat vault/key',
    'wc < /c/Users/me/vault/key',
    'cat ~/vault/key',
  ]
  for (const line of lines) expect(await actionOn(line, rules), line).toBe('deny')
  for (const line of ['cat /d/Users/me/vault/key', 'cat c/Users/me/vault/key'])
    expect(await actionOn(line, rules), line).toBe('allow')
})

test("rules know the project's folders by backslash, bash's /tmp, and programs without their extension", async () => {
  expect(await actionOn('cat /c/work/app/private/a', { read: { 'private\\*': 'deny' } })).toBe('deny')
  expect(await actionOn('cat /tmp/a', { read: { '~/Temp': 'deny' } })).toBe('deny')
  for (const line of ['git.exe push', "'C:\\Git\\cmd\\GIT.EXE' -C . push", 'npm.cmd publish', '/c/bin/wipe.exe all'])
    expect(
      await actionOn(line, { bash: { 'git push': 'deny', 'npm publish': 'deny', 'wipe.exe': 'deny' } }),
      line,
    ).toBe('deny')
})

test('a path on another computer is not looked at before the person is asked', async () => {
  for (const line of ['cat //far/s/a', 'ls //far/s/*', 'cd //far/s; cat a', "cat '\\\\?\\UNC\\far\\s\\a' near"])
    expect(await actionOn(line, {}, 'ask'), line).toBe('ask')
  expect(lookedAt).toContain('C:\\work\\app\\near')
  expect(lookedAt.filter((path) => /^[\\/]{2}.*far/.test(path))).toEqual([])
  expect(await actionOn('cat //far/s/a', { read: { '\\\\far\\s': 'deny' } })).toBe('deny')
})
