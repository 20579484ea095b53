import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { startModelServer } from './model-server'

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), content)
  }
}

/** No program starts properly on Windows without these. Other systems have none of them. */
const OF_WINDOWS = ['SystemRoot', 'SystemDrive', 'ComSpec', 'PATHEXT', 'ProgramFiles', 'OFFSHOOT_BASH']

/** The least that programs need, for a user whose home is this folder. */
export function scratchEnvironment(userHome) {
  const system = Object.fromEntries(
    OF_WINDOWS.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])),
  )
  const user = system.SystemRoot && { USERPROFILE: userHome, TEMP: realpathSync.native(tmpdir()) }
  return { ...system, ...user, PATH: process.env.PATH, HOME: userHome }
}

/** Design documents `docs/001.md` and so on, each with a title of its own. */
export function documents(count) {
  return Object.fromEntries(
    Array.from({ length: count }, (_, index) => {
      const number = String(index + 1).padStart(3, '0')
      return [`docs/${number}.md`, `# Design note ${number}\n\nThis note covers part ${number} of the system.\n`]
    }),
  )
}

/**
 * A scratch user with a project, a clean environment and a config that points at a scripted model server, whose models are
 * `local/m` and `local/cheap`. `config: null` writes no config. `close` fails if the server saw an invalid request.
 * Titles are switched off unless `serverOptions.title` answers them.
 */
export async function createWorld({ script = () => 'ok', config = {}, files = {}, api, model, serverOptions } = {}) {
  const root = realpathSync.native(mkdtempSync(join(tmpdir(), 'offshoot-test-')))
  const [userHome, project] = [join(root, 'user'), join(root, 'project')]
  const home = join(userHome, '.offshoot')
  for (const folder of [userHome, project]) mkdirSync(folder)
  writeFiles(project, files)
  const server = await startModelServer(script, serverOptions)
  const world = {
    root,
    userHome,
    home,
    project,
    server,
    env: { ...scratchEnvironment(userHome), OFFSHOOT_HOME: home, LANG: 'C.UTF-8', SHELL: '/bin/bash' },
    read: (name) => readFileSync(join(project, name), 'utf8'),
    writeConfig(extra) {
      const titles = serverOptions?.title ? undefined : { enabled: false }
      const base = { model: 'local/m', providers: { local: server.provider(api, model) }, titles }
      writeFiles(home, { 'config.json': JSON.stringify({ ...base, ...extra }, null, 2) })
    },
    async close() {
      try {
        await server.close()
      } finally {
        rmSync(root, { recursive: true, force: true, maxRetries: 3 })
      }
    },
  }
  if (config) world.writeConfig(config)
  return world
}
