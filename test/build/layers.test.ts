import { spawnSync } from 'node:child_process'
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { binOf } from '../../build/processes.js'
import { root } from '../support/paths'

const MAY_IMPORT = {
  protocol: [],
  system: ['protocol', 'node:fs'],
  engine: ['protocol', 'system', 'node:fs'],
  host: ['protocol', 'system', 'node:fs'],
  cli: ['protocol', 'system', 'engine', 'node:fs'],
  main: ['protocol', 'system', 'engine', 'node:fs', 'electron'],
  preload: ['protocol', 'electron'],
  renderer: ['protocol'],
}

test('lint refuses exactly the imports that cross the layers', () => {
  const project = mkdtempSync(join(tmpdir(), 'offshoot-layers-'))
  onTestFinished(() => rmSync(project, { recursive: true }))
  for (const file of ['biome.json', '.gitignore']) copyFileSync(join(root, file), join(project, file))

  const layers = Object.keys(MAY_IMPORT)
  const forbidden = []
  for (const [layer, allowed] of Object.entries(MAY_IMPORT)) {
    mkdirSync(join(project, 'src', layer, 'nested'), { recursive: true })
    for (const target of [...layers, 'node:fs', 'electron'].filter((name) => name !== layer)) {
      const file = `src/${layer}/nested/uses-${target.replace(':', '-')}.ts`
      // A file that is merely named like another layer is no crossing.
      const source = layers.includes(target) ? `../../${target}/host` : target
      writeFileSync(join(project, file), `export { thing } from '${source}'\n`)
      if (!allowed.includes(target)) forbidden.push(file)
    }
  }
  // Nor is a folder of the renderer's own.
  writeFileSync(join(project, 'src/renderer/nested/sibling.ts'), "export { thing } from '../engine/client'\n")

  const args = [binOf('@biomejs/biome', 'biome'), 'lint', '--reporter=json', '--max-diagnostics=none', 'src']
  const { diagnostics } = JSON.parse(spawnSync(process.execPath, args, { cwd: project, encoding: 'utf8' }).stdout)
  expect(diagnostics.map(({ location }) => location.path).sort()).toEqual(forbidden.sort())
})
