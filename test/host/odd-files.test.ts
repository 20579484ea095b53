import { linkSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readArchive } from '../../src/engine/features/archive/read'
import { ALLOW, stage, write } from '../requests/playbook'
import { openWorkshop } from './workshop'

test('look-alike characters, notebooks and unknown encodings are named, and nothing is spoilt', async () => {
  const outputs = [{ data: { 'image/png': 'QUJD'.repeat(999), 'text/plain': ['<Figure>'] } }]
  const gbk = Buffer.from('a = \xc4\xe3\xba\xc3\n', 'latin1')
  const { tool, bytes } = openWorkshop({
    'Shot 1\u202fPM.txt': '',
    quoted: 'a\nsay \u201chi\u201d\n',
    'n.ipynb': JSON.stringify({ cells: [{ cell_type: 'code', source: ['x = 1\n', 'plot(x)'], outputs }] }),
    gbk,
  })
  const text = async (name, input) => (await tool(name, input)).text
  expect(await text('read', { path: 'Shot 1 PM.txt' })).toMatch(/U\+202F.*Shot 1\u202fPM.txt/)
  expect(await text('edit', { path: 'quoted', old: 'say "hi"', new: '' })).toMatch(/Line 2 .*U\+201C/)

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
  const inMessage = `{"messages":[{},[${'0,'.repeat(3e5)}0]]}`
  const { at } = openWorkshop({ huge: runs(6e6), many: runs(5e5), inMessage, long: `"${'a'.repeat(51e6)}"` })
  const read = (name) => readArchive(at(name), (part) => part)
  await expect(read('huge')).rejects.toThrow('far more values')
  await expect(read('inMessage')).rejects.toThrow('far more values')
  await expect(read('long')).rejects.toThrow('at most 50 MB')
  await expect(read('many')).rejects.toThrow('runs.0.key')
})

test('a change keeps a hard link within the project, and never reaches a name elsewhere or one that is guarded', async () => {
  const files = { a: 'old', stored: 'old', hook: 'old', 'lib/b': '', '.offshoot/note': '' }
  const app = await stage({ go: [write('a'), write('stored'), write('hook')] }, { files })
  const at = (name) => join(app.world.project, name)
  const links = { 'lib/a': 'a', '../store': 'stored', 'lib/stored': 'stored', '.offshoot/hook': 'hook' }
  for (const [name, original] of Object.entries(links)) linkSync(at(original), at(name))
  const contents = () => Object.keys(links).map((name) => readFileSync(at(name), 'utf8'))

  const run = await app.start('go')
  for (let card = 0; card < 3; card++) await app.answer((await app.cards(run))[0], ALLOW)
  await app.ended(run)
  expect(contents()).toEqual(['new\n', 'old', 'old', 'old'])
  expect(statSync(at('lib/a')).ino).toBe(statSync(at('a')).ino)
  expect(app.results('go', 0)[0].text).toContain('these changed with it: lib/a')
  expect(app.results('go', 1)[0].text).toContain('hard link to 2 other names')

  const { messageId } = (await app.history(run)).find(({ source }) => source === 'person')
  await app.call('undo', { run, messageId })
  expect([app.world.read('a'), ...contents()]).toEqual(Array(5).fill('old'))
  expect(statSync(at('lib/a')).ino).toBe(statSync(at('a')).ino)
})
