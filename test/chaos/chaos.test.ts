import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { processesOf } from '../reliability/processes'
import { integrityOf } from '../reliability/store-file'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { APIS } from '../support/model-server'
import { needs } from '../support/needs'
import { runOrdeal } from './ordeal'
import { answerOf, COMMANDS, CONFIG, NAMES, partOf, READERS, script } from './tree'

const KILLS = Number(process.env.CHAOS_KILLS ?? 8)
const FIRST_SEED = Number(process.env.CHAOS_SEED ?? 1)
const KILLS_PER_TREE = 6

const seen = { trees: 0, engineKills: 0, hostKills: 0, requests: 0, commands: 0, unknownOutcomes: 0 }
const count = (text, part) => text.split(part).length - 1

afterAll(() => {
  if (process.env.CHAOS_KILLS) console.log(seen)
})

async function expectWholeTree(world) {
  const app = await connect(world, { warm: false })
  const [{ key }, ...others] = (await app.call('overview', {})).conversations
  const { runs, requests } = await app.tree(key)
  await app.engine.close()
  expect([...others, ...requests]).toEqual([])
  // The workflow is a run too.
  expect(runs.map(({ status, reason }) => reason ?? status)).toEqual(Array(NAMES.length + 1).fill('completed'))
  // A fork keeps its source's check. A try that a kill cut off does not count.
  const verdicts = runs.flatMap(({ label, check }) => (check ? `${label} ${check.state} ${check.tries}` : []))
  expect(verdicts.sort()).toEqual(['forker passed 1', 'forker~1 passed 1', 'left passed 2'])
}

function expectReportsOnce(histories) {
  for (const [reader, writers] of Object.entries(READERS)) {
    const read = histories.get(reader).map(({ text }) => text)
    const times = writers.map((writer) => [writer, count(read.join(), answerOf(writer))])
    expect(times, `the reports that ${reader} read`).toEqual(writers.map((writer) => [writer, 1]))
  }
}

function expectCommandsOnce(world, histories) {
  const marks = existsSync(join(world.project, 'marks')) ? world.read('marks').split('\n') : []
  for (const name of COMMANDS) {
    const messages = histories.get(name.split('-')[0])
    const { id } = messages.flatMap(({ calls = [] }) => calls).find(({ input }) => input.command?.includes(name))
    const { text } = messages.find(({ callId }) => callId === id)
    const unknown = text.includes('Outcome unknown')
    if (!unknown) expect(text, name).toMatch(/^marked/)
    expect(unknown ? [0, 1] : [1], `the times that ${name} ran`).toContain(count(marks.join(), name))
    seen.commands++
    seen.unknownOutcomes += Number(unknown)
  }
}

async function survive(seed, most) {
  const world = await testWorld({ script, config: CONFIG, api: APIS[seed % APIS.length] })
  const { victims, exitCode, output } = await runOrdeal(world, seed, most)
  expect(exitCode, output).toBe(0)

  await expect.poll(() => processesOf(world)).toEqual([])
  expect(world.server.violations).toEqual([])
  expect(integrityOf(world)).toBe('ok')
  await expectWholeTree(world)
  // Each run's last request holds all that it has read.
  const histories = new Map(world.server.requests.map(partOf).map(({ name, own }) => [name, own]))
  expectReportsOnce(histories)
  expect(
    count(
      histories
        .get('left')
        .map(({ text }) => text)
        .join(),
      'That was try',
    ),
  ).toBe(1)
  expectCommandsOnce(world, histories)

  seen.trees++
  seen.requests += world.server.requests.length
  for (const victim of victims) seen[`${victim}Kills`]++
}

test.runIf(needs.proc)(
  `trees finish whole through ${KILLS} kills at random moments`,
  async () => {
    for (let seed = FIRST_SEED; seen.engineKills + seen.hostKills < KILLS; seed++) {
      await survive(seed, Math.min(KILLS_PER_TREE, KILLS - seen.engineKills - seen.hostKills)).catch((error) => {
        error.message = `Repeat with: npm run chaos -- ${KILLS_PER_TREE} ${seed}\n${error.message}`
        throw error
      })
    }
  },
  60_000 + KILLS * 10_000,
)
