import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { seatbelt } from '../../src/workspace/sandbox/seatbelt'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'

skipWithout('unixPaths')

// The profile is only text, so this runs on any system. The sandbox's own tests enforce it on macOS.
test('Seatbelt denies secrets by the very operation that it allows around them, and later', async () => {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'seatbelt-')))
  onTestFinished(() => rmSync(home, { recursive: true }))
  const secrets = ['.ssh', 'app/.envrc', 'app/prod.env', 'app/.npmrc', 'notes/.env']
  const files = Object.fromEntries([...secrets, 'app/.env.allowed'].map((name) => [name, '_authToken=9f8e7d6c']))
  writeFiles(home, { ...files, 'app/lib/.npmrc': 'save-exact=true' })
  const project = join(home, 'app')
  const visible = [join(home, 'notes'), join(project, '.env.allowed')]
  const policy = {
    project,
    writable: [],
    visible,
    home,
    scratch: home,
    hidden: [join(home, '.ssh')],
    userHomes: [home],
  }
  const rules = (await seatbelt({ argv: [], cwd: project, env: {} }, policy)).argv[2].split('\n')

  const onData = rules.filter((rule) => / file-read-data /.test(rule))
  const deciding = (name) => onData.findLast((rule) => rule.includes(`"${join(home, name)}"`))?.split(' ')[0]
  expect(secrets.map(deciding)).toEqual(secrets.map(() => '(deny'))
  expect(['app/.env.allowed', 'app/lib/.npmrc'].map(deciding)).toEqual(['(allow', undefined])
})
