import { existsSync, readdirSync, watch } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { kill, processesOf } from '../reliability/processes'
import { cliJson, startCli } from '../support/cli'
import { needs } from '../support/needs'
import { bash, isolated, scene } from '../worktrees/scene'

const ROUNDS = Math.ceil(Number(process.env.CHAOS_KILLS ?? 2) / 10)
const FIRST_SEED = Number(process.env.CHAOS_SEED ?? 1)
const NAMES = Array.from({ length: 150 }, (_, n) => `file-${n}`)

/** Kills the command and its hosts after some changes to a folder. */
async function cutOff(world, args, folder, changes) {
  const { done } = startCli(world, args)
  const watcher = watch(join(world.project, folder), () => {
    if (changes-- === 0) for (const { pid } of processesOf(world)) kill(pid)
  })
  await done
  watcher.close()
}

test.runIf(needs.proc)(
  'Apply and Undo lose no file to kills, and are finished afterwards @slow',
  async () => {
    const files = Object.fromEntries(NAMES.map((name) => [`from/${name}`, name]))
    const { go, world, engine } = await scene(
      { go: [isolated('#child')], child: [bash('mv from/* to')] },
      { files: { ...files, 'to/kept': '' } },
    )
    await go()
    await engine.close()
    const isIn = (folder) => (name) =>
      existsSync(join(world.project, folder, name)) && world.read(`${folder}/${name}`) === name
    const lost = () => NAMES.filter((name) => !isIn('from')(name) && !isIn('to')(name))

    for (let seed = FIRST_SEED; seed < FIRST_SEED + ROUNDS; seed++) {
      await cutOff(world, ['apply', 's1'], 'to', (seed * 37) % 100)
      expect(lost()).toEqual([])
      expect((await cliJson(world, 'apply', 's1')).conflicts).toEqual([])
      expect([NAMES.every(isIn('to')), existsSync(join(world.project, 'from'))]).toEqual([true, false])

      await cutOff(world, ['undo'], 'to', (seed * 11) % 30)
      expect(lost()).toEqual([])
      expect((await cliJson(world, 'undo')).leftAlone).toEqual([])
      expect([NAMES.every(isIn('from')), readdirSync(join(world.project, 'to'))]).toEqual([true, ['kept']])
    }
  },
  60_000 + ROUNDS * 60_000,
)
