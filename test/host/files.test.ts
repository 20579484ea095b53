import { execFileSync } from 'node:child_process'
import { chmodSync, existsSync, readdirSync, rmSync, statSync, symlinkSync } from 'node:fs'
import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { MAX_RESULT_BYTES } from '../../src/protocol/limits'
import { editRevision } from '../../src/workspace/tools/edit'
import { needs } from '../support/needs'
import { skipWithout } from '../support/skip'
import { openWorkshop } from './workshop'

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le')
const numbers = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join('')
const failure = (words) => ({ isError: true, text: expect.stringContaining(words) })
const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
)

describe('read', () => {
  test('numbers the lines, and says how to go on', async () => {
    const { tool, at } = openWorkshop({ a: numbers(5), empty: '' })
    expect(await tool('read', { path: 'a', offset: 2, limit: 2 })).toEqual({
      text: '2\tline 2\n3\tline 3\n\n[Lines 2-3 of 5. Use offset=4 to go on.]',
      details: { path: at('a'), stamp: expect.any(String), summary: '2 lines' },
    })
    expect((await tool('read', { path: 'a', offset: 5 })).text).toBe('5\tline 5')
    expect(await tool('read', { path: 'a', offset: 6 })).toMatchObject(failure('only 5 lines'))
    expect((await tool('read', { path: 'empty' })).text).toContain('empty')
  })

  test('stays within the result limit on long lines of emoji, and pages through a huge file', async () => {
    const { tool } = openWorkshop({ wide: `x${'😀'.repeat(3000)}\n`.repeat(40), huge: numbers(1_000_000) })
    const { text } = await tool('read', { path: 'wide' })
    expect(Buffer.byteLength(text)).toBeLessThan(MAX_RESULT_BYTES)
    expect(text).toMatch(/^1\tx(😀){999}…\n.*were cut.*offset=12 /s)
    const page = await tool('read', { path: 'huge', offset: 999_998, limit: 1 })
    expect(page.text).toMatch(/^999998\tline 999998\n.*offset=999999/s)
  })

  test('shows each encoding as its text, and an image whatever its name', async () => {
    const text = 'café\r\nb'
    const files = {
      bom: `\ufeff${text}`,
      le: utf16(text),
      be: utf16(text).swap16(),
      latin: Buffer.from(text, 'latin1'),
    }
    const { tool } = openWorkshop({ ...files, 'a.txt': PNG, 'b.png': 'words' })
    for (const path of Object.keys(files)) expect((await tool('read', { path })).text).toMatch(/^1\tcafé\n2\tb/)
    const { images } = await tool('read', { path: 'a.txt' })
    expect(images).toEqual([{ mediaType: 'image/png', data: PNG.toString('base64') }])
    expect((await tool('read', { path: 'b.png' })).text).toBe('1\twords')
  })

  test('refuses what it cannot show', async () => {
    skipWithout('unixFiles')
    const { tool, at } = openWorkshop({ binary: 'a\0b', 'd/x': '', big: Buffer.concat([PNG], 11e6) })
    execFileSync('mkfifo', [at('fifo')])
    symlinkSync(at('d/x'), at('link'))
    const cases = { binary: 'binary', d: 'folder', big: 'smaller', fifo: 'pipe', link: 'link', gone: 'does not exist' }
    for (const [path, words] of Object.entries(cases))
      expect(await tool('read', { path })).toMatchObject(failure(words))
  })
})

describe('write and edit', () => {
  test('change one word and no other byte', async () => {
    const forms = {
      crlf: (word) => `a\r\n${word}\r\nz\r\n`,
      mixed: (word) => `a\r\n${word}\nz\r\n`,
      bom: (word) => `\ufeffa\n${word}\nz\n`,
      unended: (word) => `a\n${word}\nz`,
      latin: (word) => Buffer.from(`a\n${word}\nz\n\xe9\x81`, 'latin1'),
      le: (word) => utf16(`a\r\n${word}\r\nz\r\n`),
      be: (word) => utf16(`a\n${word}\nz\n`).swap16(),
    }
    const { tool, put, bytes, at, project } = openWorkshop()
    for (const [path, form] of Object.entries(forms)) {
      put(path, form('old'))
      chmodSync(at(path), 0o751)
      await tool('edit', { path, old: 'a\nold\nz', new: 'a\n$&\nz' })
      expect(bytes(path), path).toEqual(Buffer.from(form('$&')))
      const ending = { unended: '', latin: '\n\xe9\x81' }[path] ?? '\n'
      await tool('write', { path, content: `a\nnew\nz${ending}` })
      expect(bytes(path), path).toEqual(Buffer.from(form('new')))
      if (needs.unixFiles) expect(statSync(at(path)).mode & 0o777).toBe(0o751)
    }
    expect(readdirSync(project).sort()).toEqual(Object.keys(forms).sort())
    expect(await tool('edit', { path: 'latin', old: 'new', new: '漢' })).toMatchObject(failure('cannot hold'))
    expect(bytes('latin')).toEqual(forms.latin('new'))
  })

  test('an inserted line leaves every other line its own ending', () => {
    const endings = fc.array(fc.constantFrom('\n', '\r\n'), { minLength: 2, maxLength: 8 })
    const property = fc.property(endings, fc.nat(), fc.nat(), (ends, a, b) => {
      const [from, to] = [a % ends.length, b % ends.length].sort()
      const text = ends.map((end, index) => `<${index}>${end}`).join('')
      const old = [...ends.keys()].slice(from, to + 1).map((index) => `<${index}>`)
      const input = { old: old.join('\n'), new: old.toSpliced(-1, 0, 'added').join('\n') }
      const result = editRevision(input)({ exists: true, text })
      expect(result).toContain('added')
      expect(result.replace(/added\r?\n/, '')).toBe(text)
      expect(result.includes('\r')).toBe(text.includes('\r'))
    })
    fc.assert(property, { seed: 28 })
  })

  test('refuse a write from a stale read, until the file is read again', async () => {
    const { tool, put, bytes, at } = openWorkshop({ a: 'one\n' })
    const stampNow = async () => (await tool('read', { path: 'a' })).details.stamp
    const write = (stamp) => tool('write', { path: 'a', content: 'mine\n' }, { stamp })
    const stale = await stampNow()
    put('a', 'theirs\n')
    expect(await write(stale)).toMatchObject(failure('read it again'))
    expect(String(bytes('a'))).toBe('theirs\n')
    const written = await write(await stampNow())
    expect(written.details.stamp).toBe(await stampNow())
    rmSync(at('a'))
    expect(await write(written.details.stamp)).toMatchObject(failure('read it again'))
    expect((await write(await stampNow())).text).toContain('Created')
  })

  test('an edit keeps a stamp current, and does not make a stale one so', async () => {
    const { tool } = openWorkshop({ a: 'one\ntwo\n' })
    const { stamp } = (await tool('read', { path: 'a' })).details
    const first = await tool('edit', { path: 'a', old: 'one', new: '1\n1' }, { stamp })
    expect(first.details).toMatchObject({ diff: '@@ -1,2 +1,3 @@\n-one\n+1\n+1\n two', summary: '+2 −1' })
    expect(first.details.stamp).toBe((await tool('read', { path: 'a' })).details.stamp)
    const second = await tool('edit', { path: 'a', old: 'two', new: '2' }, { stamp })
    expect(second.details.diff).toContain('+2')
    expect(second.details.stamp).toBeUndefined()
  })

  test('say where an edit is ambiguous or nearly matches', async () => {
    const { tool, bytes } = openWorkshop({ a: 'x\n\tif (y)\nx\n' })
    const edit = (old, all) => tool('edit', { path: 'a', old, new: 'z', all })
    expect(await edit('x')).toMatchObject(failure('2 times in a (lines 1, 3)'))
    expect(await edit('  if (y)')).toMatchObject(failure('white space differs: read from line 2'))
    expect(await edit('1\tx')).toMatchObject(failure('line numbers'))
    await edit('x', true)
    expect(String(bytes('a'))).toBe('z\n\tif (y)\nz\n')
  })

  test('a preview changes nothing, and its stamp guards a file that appears meanwhile', async () => {
    const { tool, preview, put, at } = openWorkshop()
    const input = { path: 'new/a', content: numbers(10_000) }
    const { details } = await preview('write', input)
    expect(details.diff).toMatch(/^@@ -0,0 \+1,10000 @@\n.*\+line 10000$/s)
    expect(existsSync(at('new'))).toBe(false)
    expect(await preview('write', { path: 'b', content: numbers(100_000) })).toMatchObject(failure('too large'))
    put('new/a', 'theirs')
    expect(await tool('write', input, { stamp: details.stamp })).toMatchObject(failure('read it again'))
    expect((await tool('write', { ...input, path: 'x/y/z' })).details.diff).toMatch(/Cut here: [\d,]+ more lines$/)
  })
})

test('what read shows in place of a key or of a long line is never written over the real text', async () => {
  const files = { keyed: 'key = sk-made-up-1234\nport = 1\n', long: `${'x'.repeat(3000)}\n`, notes: 'a [redacted]\n' }
  const { tool, bytes } = openWorkshop(files)
  const write = (path, content) => tool('write', { path, content })
  expect.soft(await write('keyed', 'key = [redacted]\nport = 2\n')).toMatchObject(failure('Use edit'))
  expect.soft(await write('long', `${'x'.repeat(2000)}…\nmore\n`)).toMatchObject(failure('Use edit'))
  expect(await tool('edit', { path: 'keyed', old: 'key = [redacted]', new: '' })).toMatchObject(failure('a secret'))
  expect([`${bytes('keyed')}`, `${bytes('long')}`]).toEqual([files.keyed, files.long])
})

test('no write or edit adds a redaction mark, while a file that holds one can still be changed', async () => {
  const files = { notes: 'a [redacted]\nkey = sk-made-up-1234\n', empty: '' }
  const { tool, bytes, at } = openWorkshop(files)
  for (const [name, input] of [
    ['write', { path: 'new', content: 'key = [redacted]' }],
    ['write', { path: 'empty', content: 'key = [redacted]' }],
    ['write', { path: 'notes', content: 'key = [redacted]\n' }],
    ['edit', { path: 'notes', old: 'key', new: 'copy = [redacted]\nkey' }],
  ])
    expect.soft(await tool(name, input)).toMatchObject(failure('stands for a secret'))
  expect([existsSync(at('new')), `${bytes('empty')}`, `${bytes('notes')}`]).toEqual([false, '', files.notes])
  await tool('edit', { path: 'notes', old: 'a [redacted]', new: 'b [redacted]' })
  expect(`${bytes('notes')}`).toBe('b [redacted]\nkey = sk-made-up-1234\n')
  await tool('write', { path: 'notes', content: 'c [redacted]' })
  expect(`${bytes('notes')}`).toBe('c [redacted]')
})
