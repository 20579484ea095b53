import { execFileSync } from 'node:child_process'
import { setTimeout as delay } from 'node:timers/promises'
import { historyWriter } from './history'
import { inScene } from './scene'

export const REPOSITORY_SIZES = [2000, 20_000]
/** Neither git nor change tracking trusts the times of a file younger than this, so both would read them all again. */
const AGEING_MS = 2100

/** As `inScene`, in a git repository of `size` committed files of about 1 KB. The last one alone holds "needle". */
export function inRepository(size, play) {
  const { words } = historyWriter()
  const files = Object.fromEntries(
    Array.from({ length: size }, (_, index) => [
      `packages/p${Math.floor(index / 500)}/d${Math.floor(index / 20)}/f${index}.ts`,
      `// ${words(100)}\n// ${words(100)}\nexport const ${index === size - 1 ? 'needle' : 'value'} = ${index}\n`,
    ]),
  )
  return inScene(
    async (scene) => {
      const settings = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.invalid', '-c', 'gc.auto=0']
      const git = (...args) => execFileSync('git', [...settings, ...args], { cwd: scene.project, env: scene.env })
      await delay(AGEING_MS)
      git('init', '--quiet', '--initial-branch=main')
      // One pack, as in a clone.
      git('-c', 'core.bigFileThreshold=1', 'add', '.')
      git('commit', '--quiet', '--message=Begin')
      return play(scene)
    },
    { files },
  )
}
