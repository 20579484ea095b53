// The engine's and the workspace's own code in one process, so that a case is cheap and a kill can come before any write.
// UNDO_CASES=1000 runs many, from UNDO_SEED on.
import { createHash, randomUUID } from 'node:crypto'
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { assembleCore } from '../../src/engine/app/core'
import { cleanUp, dropVersionsBetween } from '../../src/engine/features/changes/clean-up'
import { recoverChanges } from '../../src/engine/features/changes/recovery'
import { tracked } from '../../src/engine/features/changes/tracking'
import { restoreMessage } from '../../src/engine/features/changes/undo'
import { callGit } from '../../src/engine/features/changes/workspace'
import { applyForPerson, rollBackApply } from '../../src/engine/features/worktrees/apply'
import { KeyedLock } from '../../src/system/keyed-lock'
import { Copies } from '../../src/workspace/snapshots/copies'
import { snapshotHandlers } from '../../src/workspace/snapshots/handlers'
import { call } from '../support/model-server'
import { scene } from '../worktrees/scene'

const CASES = Number(process.env.UNDO_CASES ?? 12)
const FIRST_SEED = Number(process.env.UNDO_SEED ?? 1)
const PATHS = ['a', 'b', 'c', 'a/x', 'd/x', 'd/y', 'd/e/z']
const WRITES = ['renameSync', 'rmSync', 'rmdirSync', 'fdatasyncSync']
const never = new Promise(() => {})

function randomFrom(seed) {
  let count = 0
  return (below) => createHash('sha256').update(`${seed} ${count++}`).digest().readUInt32BE() % below
}

/** Each file's content by path. */
function filesIn(folder) {
  const entries = fs.readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
  const paths = entries.map(({ parentPath, name }) => join(parentPath, name))
  return Object.fromEntries(
    paths.filter((path) => !path.includes('/.git')).map((path) => [path, fs.readFileSync(path, 'utf8')]),
  )
}

test(
  `no content is lost in ${CASES} random histories with kills`,
  async () => {
    const app = await scene(
      { go: [call('subagent', { task: '#idle' })], idle: [] },
      { files: { '.gitignore': 'ignored\n' } },
    )
    const { key, runs } = await app.go()
    await app.engine.close()
    const { project, env, home, userHome, root } = app.world
    // Out of the project, so that listing it is quick.
    const repository = join(root, 'git')
    app.git('init', '-q', '--separate-git-dir', repository)
    const core = await assembleCore(env, {}, undefined)
    const { store, config } = core
    const [child, { messageId, tree }] = [runs[1].key, store.runs.get(key)]
    const copies = new Copies({ home, userHome, project, keys: [] })

    let beforeWrite = (_name) => {}
    const real = Object.fromEntries(WRITES.map((name) => [name, fs[name]]))
    for (const name of WRITES) fs[name] = (...args) => beforeWrite(name) ?? real[name](...args)
    syncBuiltinESMExports()
    onTestFinished(() => {
      Object.assign(fs, real)
      syncBuiltinESMExports()
      for (const part of [core.signals, config, store]) part.close()
    })

    /** An engine with a memory of its own. Once it is dead, nothing that it asks for is done or answered. */
    async function startEngine() {
      beforeWrite = () => {}
      const { promise: died, resolve: onDeath } = Promise.withResolvers()
      const call = async (method, params) => {
        if (engine.isDead) return never
        const answer = snapshotHandlers[method](structuredClone(params))
        await answer.catch(() => {})
        if (engine.isDead) onDeath()
        return engine.isDead ? never : answer
      }
      const hosts = { localWorkspace: () => ({ call }) }
      const engine = {
        ...core,
        store: { ...store },
        scheduler: { files: new KeyedLock() },
        hosts,
        isDead: false,
        died,
        onDeath,
      }
      await store.write((tx) => tx.trees.setOwner(tree, randomUUID()))
      await recoverChanges(engine)
      return engine
    }

    const kills = { command: 0, apply: 0, undo: 0, redo: 0 }
    async function play(seed) {
      const random = randomFrom(seed)
      let [engine, serial, isDisturbed] = [await startEngine(), 0, false]
      const anyPath = () => join(project, PATHS[random(PATHS.length)])
      /** False where a file or folder is in the way. */
      const attempt = (action) => {
        try {
          action()
          return true
        } catch {
          return false
        }
      }
      const save = (who, path = anyPath()) => {
        const content = `${who} ${seed} ${serial++}\n`
        const write = () => fs.writeFileSync(path, content)
        return attempt(() => [fs.mkdirSync(dirname(path), { recursive: true }), write()]) ? content : undefined
      }
      const operate = (who) =>
        [
          () => save(who),
          () => save(who),
          () => attempt(() => real.rmSync(anyPath(), { recursive: true })),
          () => attempt(() => real.renameSync(anyPath(), anyPath())),
        ][random(4)]()

      /** Whatever was there before is still there or has a copy, and what the person saves meanwhile is still there. */
      async function disturbed(name, action, mustStay = []) {
        const before = Object.values(filesIn(project))
        let [countdown, saved] = [random(10), undefined]
        const blow = random(4)
        beforeWrite = (write) => {
          if (blow < 2 && countdown-- <= 0) engine.isDead = true
          if (engine.isDead) throw new Error('Killed')
          if (blow !== 2 || write !== 'fdatasyncSync' || saved) return
          const path = anyPath()
          if (fs.existsSync(path) && fs.statSync(path).isFile())
            before.splice(0, Infinity, ...before.filter((text) => text !== fs.readFileSync(path, 'utf8')))
          if (!mustStay.length) saved = save('person', path)
        }
        const refusal = (error) => expect(error.message).toMatch(/applied/)
        await Promise.race([action().catch(refusal), engine.died])
        beforeWrite = () => {}
        const wasKilled = engine.isDead
        if (wasKilled) [engine, kills[name]] = [await startEngine(), kills[name] + 1]
        const now = Object.values(filesIn(project))
        const hasCopy = (text) => copies.read(createHash('sha1').update(`blob ${text.length}\0${text}`).digest('hex'))
        expect(before.filter((text) => !now.includes(text) && !hasCopy(text))).toEqual([])
        expect(now).toEqual(expect.arrayContaining([...mustStay, ...(saved ? [saved] : [])]))
        isDisturbed ||= Boolean(saved)
        return wasKilled
      }

      for (const name of ['a', 'b', 'c', 'd', 'ignored'])
        real.rmSync(join(project, name), { recursive: true, force: true })
      await store.write((tx) =>
        tx.fileChanges.remove(
          tree,
          tx.fileChanges.ofConversation(key).map(({ id }) => id),
        ),
      )
      for (let count = 0; count < 5; count++) save('person')
      const onlyCopy = save('person', join(project, 'ignored'))
      fs.utimesSync(join(project, 'ignored'), 1, 1)
      const start = filesIn(project)

      if (random(4) === 0) {
        const location = { path: project, gitDir: repository }
        const snapshot = async (...parents) =>
          (await callGit(engine, 'takeSnapshot', { repository, location, ancestry: { parents, ifKept: [] } })).snapshot
        const base = await snapshot()
        for (let count = 0; count < 4; count++) operate('child')
        const work = { base, result: await snapshot(base) }
        for (const name of ['a', 'b', 'c', 'd']) real.rmSync(join(project, name), { recursive: true, force: true })
        for (const [path, text] of Object.entries(start))
          if (text !== onlyCopy)
            attempt(() => [fs.mkdirSync(dirname(path), { recursive: true }), fs.writeFileSync(path, text)])
        const worktree = {
          state: 'open',
          checkout: null,
          repository,
          start: base,
          shared: { [project]: base },
          appliedTo: [],
          work,
        }
        await store.write((tx) => tx.runs.update(child, { worktree }))
        const apply = () => applyForPerson(engine, store.runs.get(child))
        if (await disturbed('apply', apply)) await (random(2) ? apply() : rollBackApply(engine, child))
      }

      for (let commands = 1 + random(2); commands--; ) {
        const session = { runtime: engine, run: () => store.runs.get(key), calls: new Map() }
        const command = tracked(session, undefined, async () => {
          // The journal's row commits before a command starts.
          await store.write(() => {})
          for (let count = 1 + random(3); count--; ) operate(random(5) ? 'agent' : 'person')
          if (random(8) === 0 && attempt(() => real.renameSync(join(project, 'ignored'), anyPath()))) isDisturbed = true
          if (random(3)) return
          engine.isDead = true
          engine.onDeath()
          await never
        })
        await Promise.race([command, engine.died])
        if (engine.isDead) [engine, kills.command] = [await startEngine(), kills.command + 1]
      }
      await store.write(() => {})
      await dropVersionsBetween(engine, store.runs.get(key))
      if (seed % 20 === 0) await cleanUp(engine)

      const mine = random(3) ? undefined : save('person')
      const mustStay = [mine, onlyCopy].filter((text) => Object.values(filesIn(project)).includes(text))
      const restore = (direction) => () =>
        restoreMessage(engine, store.runs.get(key), { messageId, keep: [] }, direction)
      if (await disturbed('undo', restore('undo'), mine ? mustStay : [])) await restore('undo')()
      if (mustStay.includes(onlyCopy) && !isDisturbed) expect(Object.values(filesIn(project))).toContain(onlyCopy)
      if (!mine && !isDisturbed) expect(filesIn(project)).toEqual(start)
      await disturbed('redo', restore('redo'), mine ? [mine] : [])
    }

    for (let seed = FIRST_SEED; seed < FIRST_SEED + CASES; seed++) {
      await play(seed).catch((error) => {
        error.message = `Repeat with UNDO_SEED=${seed} UNDO_CASES=1\n${error.message}`
        throw error
      })
    }
    if (process.env.UNDO_CASES) console.log(kills)
  },
  60_000 + CASES * 2000,
)
