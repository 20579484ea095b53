import { spawnSync } from 'node:child_process'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { platform } from '../../src/system/platform'
import { bashCommand } from '../../src/system/platform/git-bash'
import { windows } from '../../src/system/platform/windows'
import { fakeSystem } from './system'

const WSL = 'C:\\Windows\\System32\\bash.exe'
const gitIn = (root) =>
  ['cmd\\git.exe', 'mingw64\\bin\\git.exe', 'bin\\bash.exe', 'usr\\bin\\bash.exe'].map((file) => `${root}\\${file}`)
const bashFor = (env, files) => windows(fakeSystem({ env, files: [WSL, ...files] })).shellCommand('true')[0]

test.each([
  ['beside git on the PATH', { Path: 'C:\\Windows\\System32;"D:\\My tools\\Git\\cmd"' }, 'D:\\My tools\\Git'],
  ['from inside Git Bash', { Path: 'D:\\Git\\mingw64\\bin' }, 'D:\\Git'],
  ["behind scoop's shim", { Path: 'D:\\s\\shims' }, 'D:\\s\\apps\\git\\current'],
  ["in scoop's usual folder", { USERPROFILE: 'C:\\Users\\me' }, 'C:\\Users\\me\\scoop\\apps\\git\\current'],
  ['installed for one user', { LOCALAPPDATA: 'C:\\Local' }, 'C:\\Local\\Programs\\Git'],
  ['installed for all', { ProgramFiles: 'C:\\Program Files' }, 'C:\\Program Files\\Git'],
  ['where the person says', { OFFSHOOT_BASH: 'E:\\Git\\bin\\bash.exe', ProgramFiles: 'C:\\Other' }, 'E:\\Git'],
])("Git's bash is found %s", (_, env, root) => {
  const files = [...gitIn(root), ...gitIn('C:\\Other\\Git'), 'D:\\s\\shims\\git.exe']
  expect(bashFor(env, files)).toBe(`${root}\\bin\\bash.exe`)
})

test("with only WSL's bash or a project's, a command is refused with what to do", () => {
  const planted = [...gitIn('Git'), ...gitIn('Programs\\Git')]
  expect(() => bashFor({ Path: 'C:\\Windows\\System32;Git\\cmd' }, planted)).toThrow(/Git for Windows.*OFFSHOOT_BASH/)
  expect(() => bashFor({ OFFSHOOT_BASH: WSL }, [])).toThrow('starts WSL')
  expect(() => bashFor({ OFFSHOOT_BASH: 'C:\\gone.exe' }, [])).toThrow('not the full path of a file')
})

test('a line reaches a real bash unchanged, in a form that no splitting of arguments can alter', async () => {
  const [bash] = platform.shellCommand('')
  const pieces = fc.constantFrom('\\', '\\\\', '"', "'", '\n', '\t', ' ', '*', '$x', '`', 'é', 'x5c', '!', 'a')
  const texts = await fc.sample(fc.string({ unit: pieces, maxLength: 12 }), { numRuns: 100, seed: 1 })
  const line = `printf '%s|' ${texts.map((text) => `'${text.replaceAll("'", `'\\''`)}'`).join(' ')}`
  const [, ...args] = bashCommand(bash, line)
  expect(args.at(-1)).not.toMatch(/["\n]|\\\\/)
  expect(spawnSync(bash, args, { encoding: 'utf8' }).stdout).toBe(texts.map((text) => `${text}|`).join(''))
})

test('a child is killed only while its id is still its own', () => {
  const system = fakeSystem({ env: { SystemRoot: 'D:\\Win' } })
  const child = { pid: 42, exitCode: null, signalCode: null }
  const tree = windows(system).treeOf(child)
  tree.terminate()
  tree.kill()
  child.exitCode = 1
  tree.kill()
  expect(system.calls).toEqual([['D:\\Win\\System32\\taskkill.exe', '/T', '/F', '/PID', '42']])
})

test("a dead host's commands are killed only behind a check of when they began", () => {
  const system = fakeSystem()
  windows(system).killAbandoned([])
  windows(system).killAbandoned([{ pid: 42, seenAt: 1700 }])
  expect(system.calls).toHaveLength(1)
  expect(system.calls[0].at(-1)).toMatch(
    /-Id 42 .*\.Handle; if \(.*StartTime.* -le 1700\) \{ & '.*taskkill.exe' \/T \/F \/PID 42 \}/,
  )
})

test('a file that another program has open is tried again for a while, and other failures are not', () => {
  const triesOf = (code, failures) => {
    let tries = 0
    try {
      windows(fakeSystem()).whenNotBusy(() => {
        if (++tries <= failures) throw Object.assign(new Error(code), { code })
      })
      return tries
    } catch (error) {
      return `${error.code} after ${tries}`
    }
  }
  expect([triesOf('EPERM', 2), triesOf('EBUSY', 99), triesOf('ENOSPC', 1)]).toEqual([
    3,
    'EBUSY after 8',
    'ENOSPC after 1',
  ])
})

test('a copied environment has one PATH, however it was spelled', () => {
  expect(windows(fakeSystem()).copyEnvironment({ Path: 'a', PathExt: 'b' })).toEqual({ PATH: 'a', PathExt: 'b' })
})
