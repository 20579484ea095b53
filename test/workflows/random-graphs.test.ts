import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { openApp } from '../support/engine'
import { FAILURE, watch } from './graph'

const graphs = fc.array(
  fc.record({
    needs: fc.uniqueArray(fc.nat(7), { maxLength: 3 }),
    failures: fc.constantFrom(0, 0, 0, 1, 2),
    position: fc.nat(),
  }),
  { minLength: 2, maxLength: 8, size: 'max' },
)

test('in any graph, with failures and retries, each step starts once and after all that it needs', async () => {
  const app = await openApp({ config: { subagents: { maxRunning: 3 } } })
  const check = async (nodes, choices) => {
    const steps = nodes.map(({ needs }, id) => ({
      id: String(id),
      task: `Do step ${id}`,
      needs: needs.filter((other) => other < id).map(String),
    }))
    const asked = nodes.map(() => 0)
    const hasAnswered = (id) => asked[id] > nodes[id].failures
    app.server.script = ({ first }) => {
      const id = first.match(/Do step (\d)/)[1]
      expect(steps[id].needs.filter(hasAnswered)).toEqual(steps[id].needs)
      expect([...first.matchAll(/Answer (\d)/g)].map(([, id]) => id).sort()).toEqual(steps[id].needs.toSorted())
      asked[id]++
      return hasAnswered(id) ? `Answer ${id}` : FAILURE
    }
    const workflow = { name: 'random', steps: steps.toSorted((a, b) => nodes[a.id].position - nodes[b.id].position) }
    const { conversation, workflow: run } = await app.call('startWorkflow', { project: app.world.project, workflow })
    const { states } = watch(app, conversation)
    const failedNow = async () => Object.entries(await states()).find(([, state]) => state === 'failed')?.[0]

    for (const { eager, all } of choices) {
      if (eager) await app.until(async () => (await failedNow()) || (await app.tree(run)).settled)
      else await app.settled(run)
      const step = await failedNow()
      if (!step) break
      await (all ? app.call('resume', { run }) : app.call('retryStep', { run, step }))
    }
    const { runs } = await app.settled(run)
    expect(asked).toEqual(nodes.map(({ failures }) => failures + 1))
    expect(runs.map(({ status }) => status)).toEqual(Array(nodes.length + 2).fill('completed'))
  }
  const choices = fc.array(fc.record({ eager: fc.boolean(), all: fc.boolean() }), { minLength: 16 })
  await fc.assert(fc.asyncProperty(graphs, choices, check), {
    seed: 6,
    numRuns: Number(process.env.OFFSHOOT_TEST_GRAPHS ?? 12),
    endOnFailure: true,
  })
})
