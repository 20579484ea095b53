import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { layerFaults } from '../../build/layers.js'
import { writeFiles } from '../support/world'

const MAY_IMPORT = {
  protocol: [],
  system: ['protocol', 'node:fs'],
  workspace: ['protocol', 'system', 'node:fs'],
  engine: ['protocol', 'system', 'node:fs'],
  host: ['protocol', 'system', 'workspace', 'node:fs'],
  cli: ['protocol', 'system', 'engine', 'node:fs'],
  main: ['protocol', 'system', 'engine', 'node:fs', 'electron'],
  preload: ['protocol', 'electron'],
  renderer: ['protocol'],
}

/** The files that lint refuses, of a source folder that holds these. */
function refused(files) {
  const src = mkdtempSync(join(tmpdir(), 'offshoot-layers-'))
  onTestFinished(() => rmSync(src, { recursive: true }))
  writeFiles(src, files)
  return layerFaults(src)
    .map(({ file }) => file)
    .sort()
}

const uses = (source) => `export { thing } from '${source}'\n`

test('lint refuses exactly the imports that cross the layers', () => {
  const layers = Object.keys(MAY_IMPORT)
  const files = {}
  const forbidden = []
  for (const [layer, allowed] of Object.entries(MAY_IMPORT)) {
    for (const target of [...layers, 'node:fs', 'electron'].filter((name) => name !== layer)) {
      const file = `${layer}/app/uses-${target.replace(':', '-')}.ts`
      // A file that is merely named like another layer is no crossing.
      files[file] = uses(layers.includes(target) ? `../../${target}/host` : target)
      if (!allowed.includes(target)) forbidden.push(file)
    }
  }
  files['engine/app/uses-the-interface.ts'] = uses('../../workspace/interface')
  expect(refused(files)).toEqual(forbidden.sort())
})

test('a layer of the engine or the window imports none above it, however the import is written', () => {
  const upward = {
    'engine/runtime/by-type.ts': "import type { A } from '../features/forks/forks'",
    'engine/runtime/by-value.ts': "import { a } from '../features/forks/forks'",
    'engine/store/lazily.ts': "await import('../app/core')",
    'engine/stray/outside-the-layers.ts': uses('../store/store'),
    'renderer/ui/upward.ts': uses('../pages/usage/usage'),
  }
  const downward = { 'engine/app/core.ts': uses('../store/store'), 'renderer/main.tsx': uses('./app/app') }
  expect(refused({ ...upward, ...downward })).toEqual(Object.keys(upward))
})

test('lint refuses a circle of value imports between folders, and allows one that a type closes', () => {
  const chain = { 'engine/features/a/one.ts': uses('../b/two'), 'engine/features/b/two.ts': uses('../c/deep/three') }
  const closedBy = (text) => refused({ ...chain, 'engine/features/c/deep/three.ts': text })
  expect(closedBy(uses('../../a/one'))).toEqual([...Object.keys(chain), 'engine/features/c/deep/three.ts'])
  expect(closedBy("import type { One } from '../../a/one'")).toEqual([])
})

test('lint lets only the platform folder ask which system this is', () => {
  const asking = {
    'cli/by-import.ts': "import { homedir, platform } from 'node:os'",
    'cli/by-type.ts': "import { type } from 'node:os'",
    'host/by-name.ts': "if (platform.name === 'win32') stop()",
    'main/plainly.ts': "const isMac = process.platform === 'darwin'",
    'system/unpacked.ts': 'const { arch, platform } = process',
  }
  const others = {
    'system/platform/index.ts': 'choose(process.platform)',
    'main/by-ability.ts': "import { type UserInfo } from 'node:os'\nif (platform.hasDock) show(platform.name)",
  }
  expect(refused({ ...asking, ...others })).toEqual(Object.keys(asking))
})
