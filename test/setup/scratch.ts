import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { Config } from '../../src/engine/config/config'
import { writeFiles } from '../support/world'

export const LOCAL = { api: 'anthropic-messages', baseUrl: 'http://127.0.0.1:9', models: [{ id: 'm' }] }

/** A scratch user with a project. `open` starts a `Setup` on it, as the app does each time it starts. */
export function scratch({ config, env = {}, files = {} } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'offshoot-setup-')))
  onTestFinished(() => rmSync(root, { recursive: true, force: true }))
  const [userHome, project] = [join(root, 'user'), join(root, 'project')]
  const home = join(userHome, '.offshoot')
  for (const folder of [home, project]) mkdirSync(folder, { recursive: true })
  const asText = (value) => (typeof value === 'string' ? value : JSON.stringify(value, null, 2))
  const write = (value) => writeFiles(home, { 'config.json': asText(value) })
  const onChange = vi.fn()
  const open = () => {
    const setup = new Config({
      home,
      env: { HOME: userHome, PATH: '/usr/bin:/bin', SHELL: '/bin/bash', ...env },
      onChange,
    })
    onTestFinished(() => setup.close())
    return setup
  }
  writeFiles(project, files)
  if (config !== undefined) write(config)
  const file = join(home, 'config.json')
  return {
    root,
    userHome,
    home,
    project,
    file,
    onChange,
    open,
    write,
    writeProject: (value) => writeFiles(project, { '.offshoot/config.json': asText(value) }),
    read: () => readFileSync(file, 'utf8'),
    setup: open(),
  }
}
