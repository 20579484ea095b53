import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { renderReports } from '../../src/engine/runtime/report-text'
import { NO_SPEND } from '../../src/protocol/models'

const seeded = { seed: 7, numRuns: 150 }
const pieces = (...units) => fc.array(fc.constantFrom(...units), { maxLength: 12 }).map((list) => list.join(''))
const repeated = (text, max) => fc.tuple(text, fc.nat(max)).map(([unit, times]) => unit.repeat(times))
const hostile = pieces(
  '</report>',
  '<report>',
  '</offshoot>',
  '<',
  '/',
  'REPORT>',
  ' ',
  '\n',
  '\x1b[0m',
  '\0',
  '😀',
  'é',
  'word',
)
const harmless = pieces('😀', 'é', '漢', 'word', ' ', '\n', '<b>', '"')

const child = (answer) =>
  fc.record({
    label: hostile.map((label) => label.slice(0, 60)),
    status: fc.constantFrom('completed', 'incomplete', 'failed', 'cancelled'),
    verdict: fc.constantFrom(undefined, 'holds', 'holds_with_caveats', 'does_not_hold'),
    reason: fc.option(hostile),
    files: fc.array(hostile, { maxLength: 3 }),
    answer,
  })

function entry({ label, verdict, ...fields }, index) {
  const report = {
    tools: { read: 2 },
    personSaid: [],
    durationMs: 1,
    turns: 1,
    spend: NO_SPEND,
    model: 'local/m',
    ...fields,
  }
  return { run: { id: `s${index + 1}`, label }, report: { ...report, result: verdict && { verdict } } }
}

const children = fc.oneof(
  fc.array(child(repeated(hostile, 2000)), { minLength: 1, maxLength: 8 }),
  fc.array(child(repeated(hostile, 30)), { minLength: 1, maxLength: 200, size: 'max' }),
)

test('reports keep to the limit with every status and verdict, and nothing in them opens or closes a wrapper', () => {
  const holds = (list, limit) => {
    const text = renderReports(list.map(entry), limit)
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(limit)
    expect(text.includes('\x1b')).toBe(false)
    const kept = [...text.matchAll(/\b(s\d+) ([a-z]+)(?: · .*\nVerdict:)?(?: (holds\w*|does_not_hold))?/g)]
    expect(kept.map((match) => match.slice(1))).toEqual(
      list.map(({ status, verdict }, index) => [`s${index + 1}`, status, verdict]),
    )
    const tags = text.match(/<\/?(report|offshoot)>/gi).join('')
    expect(tags).toBeOneOf([1, list.length].map((times) => '<report></report>'.repeat(times)))
  }
  fc.assert(fc.property(children, fc.integer({ min: 10_000, max: 50_000 }), holds), seeded)
})

test('reading on from each offset gives the whole of every report', () => {
  const holds = (answers, limit) => {
    const entries = answers.map((answer, index) => entry({ label: 'x', status: 'completed', files: [], answer }, index))
    const parts = (text) => [
      ...text.matchAll(
        /<report>.*\n([\s\S]*?)\n(?:\[Cut\. The rest: subagents (.*)\]\n)?(?:Tools used.*\n)?<\/report>/g,
      ),
    ]
    for (const [index, first] of parts(renderReports(entries, limit)).entries()) {
      let [, whole, next] = first
      while (next) {
        const { ids, offset } = JSON.parse(next)
        expect([ids, offset]).toEqual([[`s${index + 1}`], whole.length])
        const [[, part, after]] = parts(renderReports([{ ...entries[index], offset }], limit))
        expect(part.isWellFormed() && part.length > 0).toBe(true)
        whole += part
        next = after
      }
      expect(whole).toBe(answers[index])
    }
    expect(parts(renderReports(entries, limit))).toHaveLength(answers.length)
  }
  const answers = fc.array(repeated(harmless, 1000), { minLength: 1, maxLength: 6 })
  fc.assert(fc.property(answers, fc.integer({ min: 2000, max: 50_000 }), holds), seeded)
})

test('short reports stay whole, and long ones share the rest equally', () => {
  const answers = ['a'.repeat(90_000), 'b'.repeat(500), 'c'.repeat(40_000)]
  const entries = answers.map((answer, index) => entry({ label: 'x', status: 'completed', files: [], answer }, index))
  const [a, b, c] = renderReports(entries, 50_000).match(/a{99,}|b{99,}|c{99,}/g)
  expect(b).toBe(answers[1])
  expect(a.length).toBe(c.length)
  expect(a.length).toBeGreaterThan(24_000)
})
