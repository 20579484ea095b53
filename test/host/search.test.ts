import { symlinkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { openWorkshop } from './workshop'

const TREE = {
  '.gitignore': 'ignored.ts\nout/\n',
  '.hidden/a.ts': 'needle',
  'b.ts': 'hay\r\nneedle\r\n',
  'binary.bin': 'needle\0',
  'ignored.ts': 'needle',
  'out/c.ts': 'needle',
  'src/d.md': '-needle',
  'src/e.ts': 'needle',
  'vendor/.git/f.ts': 'needle',
  '../outside/g.ts': 'needle',
}

test('ls marks folders and links', async () => {
  const { tool, at } = openWorkshop({ '.a': '', 'b/c': '' })
  symlinkSync('b', at('link'))
  expect((await tool('ls', {})).text).toBe('.a\nb/\nlink@')
  expect(await tool('ls', { path: '.a' })).toMatchObject({ isError: true, text: expect.stringContaining('is a file') })
})

test('find and grep see hidden files, but not ignored ones, .git or what links lead to', async () => {
  const { tool, at } = openWorkshop(TREE)
  symlinkSync('../outside', at('link'))
  const text = async (name, input) => (await tool(name, input)).text
  expect(await text('find', { pattern: '*.ts' })).toBe('.hidden/a.ts\nb.ts\nsrc/e.ts')
  expect(await text('find', { pattern: './**/*.ts' })).toBe('.hidden/a.ts\nb.ts\nsrc/e.ts')
  expect(await text('find', { pattern: '*.{md,js}', path: 'src' })).toBe('src/d.md')
  expect(await text('grep', { pattern: 'needle$', glob: '*.ts' })).toBe(
    '.hidden/a.ts:1:needle\nb.ts:2:needle\nsrc/e.ts:1:needle',
  )
  expect(await text('grep', { pattern: '-needle', path: 'src/d.md' })).toBe('src/d.md:1:-needle')
  expect(await text('grep', { pattern: 'needle', glob: '*.bin' })).toBe('No matches.')
  expect(await tool('grep', { pattern: '(' })).toMatchObject({ isError: true, text: expect.stringContaining('regex') })
})

test('a repository is not subject to the ignore file of a folder above it', async () => {
  const { tool } = openWorkshop({ '../.gitignore': '*', '.git/HEAD': '', a: '' })
  expect((await tool('find', { pattern: '*' })).text).toBe('a')
})

test('files that the run may not read are left out, and use up none of the cap', async () => {
  const readable = ({ paths }) => paths.map((path) => !path.endsWith('/.env'))
  const files = { '.env': 'key=secret\n'.repeat(300), a: 'key\n'.repeat(300) }
  const { tool } = openWorkshop(files, { handlers: { readable } })
  const { text } = await tool('grep', { pattern: 'key' })
  expect(text).toMatch(/^a:1:key\n.*a:200:key\n\n\[Only the first 200 matches/s)
  expect(text).not.toMatch(/secret|\.env/)
  expect(await tool('grep', { pattern: 'key=s' })).toEqual(await tool('grep', { pattern: 'key=x' }))
  expect((await tool('find', { pattern: '*' })).text).toMatch(/^a\n\n\[1 file left out/)
})

test('globs take brackets as names too and go through a link in the project, and grep has context and files', async () => {
  const { tool, at } = openWorkshop({
    'app/[lang]/(shop)/page.ts': 'a\nneedle\nb\n',
    'lib/x.ts': 'needle',
    '../outside/y.ts': '',
  })
  symlinkSync('../lib', at('app/shared'))
  symlinkSync('../outside', at('out'))
  const text = async (name, input) => (await tool(name, input)).text
  const page = 'app/[lang]/(shop)/page.ts'
  for (const pattern of [page, '**/(shop)/*.[jt]s', 'app/[lang]/**']) expect(await text('find', { pattern })).toBe(page)
  expect(await text('find', { pattern: 'app/shared/*.ts' })).toBe('lib/x.ts')
  expect(await text('find', { pattern: 'out/*.ts' })).toBe('No files.')
  expect(await text('grep', { pattern: 'needle', filesOnly: true })).toBe(`${page}\nlib/x.ts`)
  expect(await text('grep', { pattern: 'needle', glob: page, context: 1 })).toBe(
    `${page}-1-a\n${page}:2:needle\n${page}-3-b`,
  )
})
