import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { envOf } from '../support/cli'
import { hasSmallDisks } from '../support/needs'
import { launcherPath } from '../support/paths'
import { bash, isolated, scene } from '../worktrees/scene'

/** Puts the project and the snapshots on small disks, which only the commands that `run` starts can see. */
async function smallDisks(world) {
  const snapshots = join(world.home, 'snapshots')
  mkdirSync(snapshots, { recursive: true })
  const mount = (folder) => `mount -t tmpfs -o size=8m small ${folder}`
  const line = `cp -a project seed && ${mount('project')} && cp -a seed/. project && ${mount('"$0"')} && echo && cat`
  const holder = spawn('unshare', ['-rm', 'sh', '-c', line, snapshots], { cwd: world.root })
  onTestFinished(() => void holder.kill())
  await once(holder.stdout, 'data')
  const enter = ['-t', `${holder.pid}`, '-U', '-m', '--preserve-credentials', 'env', '-C', world.project]
  const run = (...args) =>
    new Promise((resolve) =>
      execFile(
        'nsenter',
        [...enter, process.execPath, launcherPath, ...args],
        { env: envOf(world) },
        (error, out, err) => resolve({ code: error?.code ?? 0, said: out + err }),
      ),
    )
  const seen = (folder) => `/proc/${holder.pid}/root${folder}`
  return { run, project: seen(world.project), snapshots: seen(snapshots) }
}

/** Leaves `free` bytes. Returns a function that gives the room back. */
function fill(folder, free = 0) {
  const [filler, gap] = [join(folder, 'filler.log'), join(folder, 'gap.log')]
  writeFileSync(gap, Buffer.alloc(free))
  expect(() => writeFileSync(filler, Buffer.alloc(9_000_000))).toThrow('ENOSPC')
  rmSync(gap)
  return () => rmSync(filler)
}

test.runIf(hasSmallDisks())(
  'a full disk loses nothing in a snapshot, an Apply or an Undo, and each can be repeated',
  async () => {
    let free = () => {}
    const { world, engine } = await scene(
      {
        go: [isolated('#child')],
        child: [
          bash('echo new > a.txt; mv old.bin large.bin; head -c 9999 /dev/urandom >> large.bin'),
          () => {
            free = fill(disks.snapshots)
            return 'done'
          },
        ],
      },
      { files: { '.gitignore': '*.log\n', 'a.txt': 'old\n', 'old.bin': 'x'.repeat(500_000) } },
    )
    await engine.close()
    const disks = await smallDisks(world)
    const { run, project } = disks
    const files = () =>
      readdirSync(project)
        .filter((name) => !/^\.git|\.log$/.test(name))
        .sort()
        .map((name) => `${name} ${readFileSync(join(project, name)).length}`)
    const [before, after] = [files(), ['a.txt 4', 'large.bin 509999']]
    const refused = (text) => ({ code: 2, said: expect.stringMatching(text) })

    expect(await run('run', '#go')).toMatchObject({ code: 0 })
    expect(world.server.requests.at(-1).last).toMatch(/the worktree is kept as it is.*disk is full/)
    expect(await run('apply', 's1')).toEqual(refused(/disk is full/))
    free()

    free = fill(project, 100_000)
    expect(await run('apply', 's1')).toEqual(refused(/Nothing was applied.*disk is full/))
    expect([files(), readFileSync(join(project, 'a.txt'), 'utf8')]).toEqual([before, 'old\n'])
    free()
    await run('apply', 's1')
    expect(files()).toEqual(after)

    free = fill(project, 100_000)
    expect(await run('undo')).toEqual({
      code: 1,
      said: expect.stringMatching(/large.bin was left alone because .*disk is full/),
    })
    expect(files()).toEqual(after)
    free()
    await run('undo')
    expect([files(), readFileSync(join(project, 'a.txt'), 'utf8')]).toEqual([before, 'old\n'])
  },
)
