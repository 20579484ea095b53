import { existsSync, readdirSync, readFileSync, statSync, truncateSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { saveOutput } from '../../src/workspace/commands/saved-output'
import { testWorld } from '../support/cli'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { skipWithout } from '../support/skip'
import { bash, read, stage, together } from './playbook'

const SECRET = 'q8Zr2LmX7vTn4KpW9sYb'
const pathIn = ({ text }) => text.split('\n').at(-1)

test('long output is sent in short, and kept redacted where only its own tree reads it unasked', async () => {
  skipWithout('sandbox')
  const log = (line) => `seq -f 'ok %g' 6000; ${line}; seq -f 'ok %g' 6001 12000`
  let path = ''
  const app = await stage(
    {
      go: [
        together(bash(`${log('cat leak.txt; echo FAIL ledger; echo expected 3')}; exit 1`), bash(log('true'))),
        ({ results }) => {
          path = pathIn(results[0])
          const grep = call('grep', { pattern: 'ok 7777', path })
          return together(call('read', { path, offset: 5000, limit: 1 }), grep, bash(`grep -c ok ${path}`))
        },
      ],
      other: [() => read(path)],
    },
    { config: { mode: 'auto' }, files: { '.env': `API_TOKEN=${SECRET}\n`, 'leak.txt': `${SECRET}\n` } },
  )
  const { key, requests } = await app.play('go')
  expect(requests).toEqual([])

  const [failed, passed] = app.results('go')
  expect(failed.text).toMatch(/^ok 1\n[\s\S]*\n6002: FAIL ledger\n6003: expected 3\n[\s\S]*ok 12000\n\n\[Exit code 1]/)
  expect(passed.text.length).toBeLessThan(4000)
  expect(app.results('go', 1).map(({ text }) => text)).toEqual(
    ['ok 5000', 'ok 7777', '12000'].map((part) => expect.stringContaining(part)),
  )
  expect(readFileSync(path, 'utf8')).toContain('ok 6000\n[redacted]\nFAIL')
  if (needs.unixFiles) expect(statSync(path).mode & 0o777).toBe(0o600)

  await app.play('other')
  expect(app.results('other')[0].text).toContain('closed to tools')
  await app.call('delete', { run: key })
  expect(existsSync(path)).toBe(false)
})

test('a conversation keeps its newest 200 MB of saved output', async () => {
  const { project: folder } = await testWorld({ files: { older: '', old: '' } })
  for (const [index, name] of ['older', 'old'].entries()) {
    // Sparse, so they take no space.
    truncateSync(join(folder, name), 100_000_000)
    utimesSync(join(folder, name), index + 1, index + 1)
  }
  await saveOutput({ folder, name: 'new', text: 'a' })
  expect(readdirSync(folder).sort()).toEqual(['new', 'old'])
})
