import { expect, test } from 'vitest'
import { macos } from '../../src/system/platform/macos'
import { wildcardAnyCase } from '../../src/system/wildcard'
import { fakeSystem } from './system'

/** 501 leads a terminal. 503 has left its group and lost its parent, and 504 has no terminal. 600 is a stranger. */
const PS = `    1     0     1 ??       Ss
  501   400   501 ttys003  Ss+
  502   501   501 ttys003  S+
  503     1   503 ttys003  S
  504   502   504 ??       Ss
  600     1   600 ttys004  Ss+
`

test('a kill reaches all on the terminal, and those that became orphans after they were asked to end', () => {
  let table = PS
  const system = fakeSystem({ prints: () => table, groups: [501, 503, 504] })
  const sent = (signal) => system.calls.flatMap(([name, pid]) => (name === signal ? pid : []))
  const tree = macos(system).treeOf({ pid: 501 })
  tree.terminate()
  expect(sent('SIGTERM')).toEqual([-501, 502, -503, -504])
  table = '504 1 504 ?? Ss\n505 504 504 ?? S\n600 1 600 ttys004 Ss+'
  tree.kill()
  expect(sent('SIGKILL')).toEqual([-501, 502, -503, -504, 505])
})

test("ports are asked of lsof for the command's processes only", async () => {
  const system = fakeSystem({
    prints: ([file]) => (file === '/bin/ps' ? PS : 'p502\nf20\nn*:3000\nf21\nn[::1]:5173\n'),
  })
  expect(await macos(system).listeningPorts(501)).toEqual([3000, 5173])
  expect(system.calls.at(-1).slice(-2)).toEqual(['-p', '501,502,503,504'])
})

test("a temp folder that is too long for a socket's address is passed over", () => {
  const folderFor = (temp) => macos(fakeSystem({ temp })).socketsFolder()
  const usual = '/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T'
  expect([folderFor(usual), folderFor(`${usual}/${'x'.repeat(30)}`)]).toEqual([usual, '/tmp'])
})

test('the names that the disk takes for one are one to a rule', () => {
  const { usualPath } = macos(fakeSystem())
  expect(usualPath('/system/volumes/data/Users/me/.ssh')).toBe('/Users/me/.ssh')
  expect(usualPath('/System/Volumes/Data/Usership')).toBe('/System/Volumes/Data/Usership')
  expect(wildcardAnyCase('/Users/me/r\u00e9sum\u00e9/*', '/users/ME/Re\u0301sume\u0301/a')).toBe(true)
})
