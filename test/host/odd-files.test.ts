import { linkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { readArchive } from '../../src/engine/features/archive/restore'
import { openWorkshop } from './workshop'

test('look-alike characters, hard links, notebooks and unknown encodings are named, and nothing is spoilt', async () => {
  const outputs = [{ data: { 'image/png': 'QUJD'.repeat(999), 'text/plain': ['<Figure>'] } }]
  const gbk = Buffer.from('a = \xc4\xe3\xba\xc3\n', 'latin1')
  const { tool, at, bytes } = openWorkshop({
    'Shot 1\u202fPM.txt': '',
    quoted: 'a\nsay \u201chi\u201d\n',
    'n.ipynb': JSON.stringify({ cells: [{ cell_type: 'code', source: ['x = 1\n', 'plot(x)'], outputs }] }),
    gbk,
  })
  const text = async (name, input) => (await tool(name, input)).text
  expect(await text('read', { path: 'Shot 1 PM.txt' })).toMatch(/U\+202F.*Shot 1\u202fPM.txt/)
  expect(await text('edit', { path: 'quoted', old: 'say "hi"', new: '' })).toMatch(/Line 2 .*U\+201C/)

  linkSync(at('quoted'), at('twin'))
  expect(await text('edit', { path: 'quoted', old: 'say', new: 'tell' })).toContain('hard link')
  expect(`${bytes('twin')}`).toContain('say')

  expect(await text('read', { path: 'n.ipynb' })).toMatch(
    /^1\t--- cell 1 \(code\)\n2\tx = 1\n.*image\/png not shown\)\n5\t<Figure>\n\n/s,
  )
  expect(await text('write', { path: 'n.ipynb', content: 'x = 2' })).toContain('Nothing was written')
  expect(await text('edit', { path: 'n.ipynb', old: 'x = 1', new: 'x = 2' })).toContain('Changed')

  expect(await text('read', { path: 'gbk' })).toMatch(/^1\ta = \ufffd{4}\n.*unknown.*iconv/s)
  expect(await text('edit', { path: 'gbk', old: 'a', new: 'é' })).toContain('only ASCII')
  expect(bytes('gbk')).toEqual(gbk)
})

test('an import of millions of empty values is refused before it fills the memory', async () => {
  const runs = (count) => `{"format":"offshoot-conversation","version":1,"runs":[${'{},'.repeat(count)}{}]}`
  const { at } = openWorkshop({ huge: runs(6e6), many: runs(5e5) })
  await expect(readArchive(at('huge'))).rejects.toThrow('far more values')
  await expect(readArchive(at('many'))).rejects.toThrow('runs.0.key')
})
