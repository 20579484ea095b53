import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'
import { LOCAL, scratch } from './scratch'

test("finds the tools of a noisy profile, runs it once, and keeps the launcher's", async () => {
  skipWithout('loginShell')
  const { setup, userHome } = scratch({ env: { PATH: '/venv/bin:/usr/bin:/bin' } })
  const profile = 'echo ran >> ~/runs; echo Welcome; read name; set -x; export PATH="$HOME/my bin:/usr/bin:/bin"'
  writeFiles(userHome, { '.bash_profile': profile })
  for (const env of await Promise.all([setup.commandEnvironment(), setup.commandEnvironment()])) {
    expect(env.PATH).toBe(`/venv/bin:${userHome}/my bin:/usr/bin:/bin`)
  }
  expect(readFileSync(join(userHome, 'runs'), 'utf8')).toBe('ran\n')
})

test("a folder that leads the launcher's PATH stays first, though the profile has it later", async () => {
  skipWithout('loginShell')
  const { setup, userHome } = scratch({ env: { PATH: '/node22/bin:/usr/bin:/bin' } })
  writeFiles(userHome, { '.bash_profile': 'export PATH=/node18/bin:/usr/bin:/node22/bin:/bin' })
  expect((await setup.commandEnvironment()).PATH).toBe('/node22/bin:/node18/bin:/usr/bin:/bin')
})

test('ends a profile that hangs, and goes on without it', async () => {
  skipWithout('loginShell')
  const { setup, userHome } = scratch()
  writeFiles(userHome, { '.bash_profile': 'echo $$ > ~/pid; exec sleep 600' })
  expect((await setup.commandEnvironment()).PATH).toBe('/usr/bin:/bin')
  const pid = Number(readFileSync(join(userHome, 'pid'), 'utf8'))
  await expect.poll(() => Promise.try(() => process.kill(pid, 0)).catch((error) => error.code)).toBe('ESRCH')
})

test('leaves out keys and what the launcher set', async () => {
  const kept = { SHELL: '/no/such/shell', EDITOR: 'vi', GITHUB_TOKEN: 'not-a-provider' }
  const keys = { OPENAI_API_KEY: 'made-up-key', COPY: 'made-up-key', MINE: 'k', ANTHROPIC_AUTH_TOKEN: 't' }
  const launcher = { ELECTRON_RUN_AS_NODE: '1', OFFSHOOT_OUT: 'out', npm_execpath: 'npm', npm_config_prefix: '/x' }
  const appImage = {
    APPIMAGE: '/a',
    APPDIR: '/mnt/a',
    LD_LIBRARY_PATH: '/mnt/a/lib:',
    XDG_DATA_DIRS: '/mnt/a/s:/usr/share',
  }
  const { setup, userHome } = scratch({
    env: { ...kept, ...keys, ...launcher, ...appImage },
    config: { providers: { local: { ...LOCAL, apiKey: '{env:MINE}' } } },
  })
  expect(await setup.commandEnvironment({ OFFSHOOT_SUBAGENT: '1' })).toEqual({
    ...kept,
    HOME: userHome,
    PATH: '/usr/bin:/bin',
    XDG_DATA_DIRS: '/usr/share',
    OFFSHOOT_SUBAGENT: '1',
  })
})
