import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { isLive } from '../../src/protocol/runs'
import { call, type Script } from '../support/model-server'
import { count, stage, taskOf, tasks } from './stage'

const TREES = Number(process.env.OFFSHOOT_TEST_TREES ?? 12)

const pick = fc.nat(20)
const mode = fc.constantFrom('blocking', 'background')
/** What some agent does with its next model turn. */
const move = fc.oneof(
  { weight: 4, arbitrary: fc.record({ kind: fc.constant('launch'), size: fc.integer({ min: 1, max: 3 }), mode }) },
  {
    weight: 3,
    arbitrary: fc.record({ kind: fc.constant('message'), pick, mode, delivery: fc.constantFrom('steer', 'followUp') }),
  },
  { weight: 2, arbitrary: fc.record({ kind: fc.constantFrom('cancel', 'wait'), pick }) },
  { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom('finish', 'finish', 'fail') }) },
)
/** A turn has one or two calls, and the person may act on some run while it is under way. */
const turn = fc.record({
  moves: fc.array(move, { minLength: 1, maxLength: 2 }),
  person: fc.option(fc.record({ action: fc.constantFrom('send', 'send', 'stop', 'interrupt', 'resume'), pick }), {
    freq: 2,
  }),
})

function callFor({ kind, size, pick, ...fields }, children) {
  if (kind === 'launch' || !children.length) {
    const input = { tasks: tasks(...Array(size ?? 1).fill('node')), tools: ['subagent'], mode: fields.mode }
    return { name: 'subagent', input }
  }
  const message = kind === 'message' ? 'more' : undefined
  return { name: 'subagents', input: { action: kind, ids: [children[pick % children.length]], message, ...fields } }
}

test(
  'with one place, random launches, messages, cancels and finishes deliver each report once and never deadlock',
  async () => {
    let play: Script
    const app = await stage({
      config: { subagents: { maxRunning: 1, budgetUsd: 0 } },
      parts: { go: 'ok', node: (request) => play(request) },
    })

    async function holds(turns) {
      const left = [...turns]
      const acts = []
      const started = Promise.withResolvers()
      let answers = 0
      play = async (request) => {
        const { moves = [{ kind: 'finish' }], person } = left.shift() ?? {}
        const { runs } = await app.tree(await started.promise)
        if (person) acts.push(app.call(person.action, { run: runs[person.pick % runs.length].key, text: 'from me' }))
        if (moves[0].kind === 'fail') return { status: 401 }
        if (moves[0].kind === 'finish') return `TOKEN-${++answers}.`
        const children = [...new Set(request.text.match(/(?<=\] )s\d+/g))]
        return {
          calls: moves.filter(({ kind }) => !['finish', 'fail'].includes(kind)).map((one) => callFor(one, children)),
        }
      }
      const root = await app.start('node')
      started.resolve(root)
      const quiet = async () => {
        do {
          await Promise.all(acts.splice(0))
          await app.settled(root)
        } while (acts.length)
      }
      await quiet()
      left.length = 0

      // A run that was stopped reads what it is owed when it is next spoken to, so each is, from the leaves up.
      const { runs } = await app.tree(root)
      expect(runs.filter(isLive)).toEqual([])
      for (const parent of runs.filter(({ key }) => runs.some((run) => run.parent === key)).reverse()) {
        await app.call('send', { run: parent.key, text: 'last' })
        await quiet()
      }
      for (const child of runs.slice(1)) {
        const heard = (await app.history(child.parent)).map(({ text = '' }) => text).join('\n')
        const reports = await app.call('reports', { run: child.key })
        const blocks = heard.match(new RegExp(`<report>.*\\] ${child.id} [^]*?</report>`, 'g')) ?? []
        const delivered = blocks.filter((block) => !/You have had its report|goes on in the background/.test(block))
        expect(delivered.map((block) => block.match(/\] s\d+ (\w+)/)[1])).toEqual(reports.map(({ status }) => status))
        for (const token of reports.flatMap(({ answer }) => answer.match(/TOKEN-\d+\./g) ?? []))
          expect(count(heard, token), token).toBe(1)
      }
    }
    await fc.assert(fc.asyncProperty(fc.array(turn, { minLength: 8, maxLength: 30, size: 'max' }), holds), {
      seed: 11,
      numRuns: TREES,
      endOnFailure: true,
    })

    // Exactly one place is left: neither lost, nor given back twice.
    const probe = await app.start('probe')
    await app.actor('probe').reply(call('subagent', { tasks: tasks('first', 'second') }))
    expect(taskOf(await app.actor('first').asked())).toBe('first')
    expect((await app.tree(probe)).runs.slice(1).map(({ status }) => status)).toEqual(['running', 'queued'])
  },
  30_000 + TREES * 2000,
)
