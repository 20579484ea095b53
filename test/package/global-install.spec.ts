import { readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { needs } from '../support/needs'
import { electronPath, root } from '../support/paths'
import { test } from '../support/window'
import { expectJobDone, jobWorld, run } from './job'

const SOURCES = {
  async "npm pack's tarball"(folder) {
    await run('npm', ['pack', '--pack-destination', folder], { cwd: root })
    return join(
      folder,
      readdirSync(folder).find((name) => name.endsWith('.tgz')),
    )
  },
  'the last commit, by its git URL': () => `git+${pathToFileURL(root)}`,
}

for (const [name, source] of Object.entries(SOURCES)) {
  test(`a global install from ${name} does the job outside the checkout`, async ({ makeWorld }) => {
    test.skip(!needs.linuxPackages)
    const world = await jobWorld(makeWorld)
    const prefix = join(world.root, 'prefix')
    await run('npm', ['install', '--global', '--prefix', prefix, await source(world.root)], { cwd: world.root })
    // An old Node would otherwise download Electron again.
    const env = { ...world.env, ELECTRON_OVERRIDE_DIST_PATH: dirname(electronPath) }
    expectJobDone(await run(join(prefix, 'bin/offshoot'), ['run', 'Delegate'], { cwd: world.project, env }))
  })
}
