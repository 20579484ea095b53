import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { saveFile, writeAtomic, writeAtomicAsync } from '../../src/system/atomic-write'
import { needs } from '../support/needs'

function linkedFile() {
  const folder = fs.mkdtempSync(join(tmpdir(), 'atomic-'))
  onTestFinished(() => fs.rmSync(folder, { recursive: true }))
  const [file, link] = [join(folder, 'file'), join(folder, 'link')]
  fs.writeFileSync(file, 'old')
  fs.chmodSync(file, 0o766)
  fs.symlinkSync(file, link)
  return { folder, file, link }
}

test('saving goes through a link and keeps the mode', () => {
  const { file, link } = linkedFile()
  saveFile(link, 'new')
  expect(fs.lstatSync(link).isSymbolicLink()).toBe(true)
  if (needs.unixFiles) expect([fs.readFileSync(file, 'utf8'), fs.statSync(file).mode & 0o777]).toEqual(['new', 0o766])
})

test('a plain write replaces a link and leaves its target alone', async () => {
  const { file, link } = linkedFile()
  await writeAtomicAsync(link, 'new', {})
  expect([fs.readFileSync(file, 'utf8'), fs.readFileSync(link, 'utf8')]).toEqual(['old', 'new'])
})

test('a write that fails leaves no draft', () => {
  const { folder } = linkedFile()
  fs.mkdirSync(join(folder, 'folder'))
  expect(() => writeAtomic(join(folder, 'folder'), 'new')).toThrow()
  expect(fs.readdirSync(folder).sort()).toEqual(['file', 'folder', 'link'])
})
