import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { delegateTo, nodeAgent } from '../acp/delegating'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call, startModelServer } from '../support/model-server'
import { writeFiles } from '../support/world'

const VERSION = '0.72.0'
const TIME_TO_INSTALL = 600_000
const prefix = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'offshoot', `gemini-cli-${VERSION}`)
const program = join(prefix, 'node_modules/@google/gemini-cli/bundle/gemini.js')

const SETTINGS = {
  security: { auth: { selectedType: 'gemini-api-key' }, folderTrust: { enabled: false } },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  tools: { useRipgrep: false },
  model: { name: 'gemini-2.5-pro' },
}

beforeAll(() => {
  if (existsSync(program)) return
  const options = ['--prefix', prefix, '--ignore-scripts', '--omit=optional', '--no-audit', '--no-fund']
  execFileSync('npm', ['install', ...options, `@google/gemini-cli@${VERSION}`])
}, TIME_TO_INSTALL)

test('Gemini CLI does a delegated task with approvals, and then a follow-up', { timeout: 120_000 }, async () => {
  const steps = [
    call('run_shell_command', { command: 'touch made.txt' }),
    call('write_file', { file_path: 'note.txt', content: 'hello\n' }),
    'Both files are there.',
  ]
  const google = await startModelServer(({ turn, last }) =>
    last.includes('And now?') ? 'Nothing is left.' : steps[turn],
  )
  onTestFinished(() => google.close())
  const gemini = nodeAgent([program, '--acp'], { GEMINI_API_KEY: google.key, GOOGLE_GEMINI_BASE_URL: google.url })
  const world = await testWorld({ script: delegateTo('gemini'), config: { acp: { gemini } } })
  writeFiles(world.userHome, { '.gemini/settings.json': JSON.stringify(SETTINGS) })
  const app = await connect(world)

  const root = await app.start('Make two files')
  const child = `${root}/s1`
  const asked = []
  for (;;) {
    const { requests } = await app.settled(root)
    if (!requests[0]) break
    asked.push(requests[0].ask)
    await app.answer(requests[0], { kind: 'allow' })
  }
  expect(await app.call('reports', { run: child })).toMatchObject([
    {
      status: 'completed',
      reason: null,
      answer: 'Both files are there.',
      tools: { bash: 1, edit: 1 },
      files: ['note.txt'],
    },
  ])
  expect(asked).toMatchObject([{ access: { subject: 'touch made.txt' } }, { diff: '@@ -0,0 +1,1 @@\n+hello' }])
  expect([world.read('made.txt'), world.read('note.txt')]).toEqual(['', 'hello\n'])

  await app.call('send', { run: child, text: 'And now?' })
  await app.settled(root)
  expect((await app.call('reports', { run: child }))[1]).toMatchObject({
    status: 'completed',
    answer: 'Nothing is left.',
  })
  // It loaded its own session, and was not merely told of it.
  expect(google.requests.at(-1).turn).toBe(steps.length)
})
