import { appendFileSync } from 'node:fs'

export const REPEATS = Number(process.env.BENCH_REPEATS) || 5

/** Milliseconds, on a clock that all processes share. */
export const now = () => performance.timeOrigin + performance.now()

export const count = (number) => number.toLocaleString('en-US')

export function percentile(samples, share) {
  const sorted = samples.toSorted((a, b) => a - b)
  return sorted[Math.ceil(sorted.length * share) - 1]
}

export const median = (samples) => percentile(samples, 0.5)

export async function timed(action) {
  const began = now()
  await action()
  return now() - began
}

/** The results of `sample(index)`, taken one after another. */
export async function repeat(sample, times = REPEATS) {
  const samples = []
  for (let index = 0; index < times; index++) samples.push(await sample(index))
  return samples
}

/** The time from the end of each reply to the next request: all that the client did in between. */
export const gaps = (requests) => requests.slice(1).map(({ at }, index) => at - requests[index].endedAt)

function format(value, unit) {
  const digits = { maximumFractionDigits: Math.abs(value) < 10 ? 2 : Math.abs(value) < 100 ? 1 : 0 }
  return value.toLocaleString('en-US', digits) + (unit === 'x' || unit === '%' ? unit : ` ${unit}`)
}

/** Prints a figure, or the median of several, and adds it to the table. It meets its target if it is under `limit`. */
export function report(measure, samples, unit, limit?) {
  const value = median([samples].flat())
  if (!Number.isFinite(value)) throw new Error(`No figure for "${measure}"`)
  const verdict = limit === undefined ? [] : [`under ${format(limit, unit)}`, value < limit ? 'met' : '**missed**']
  const [target = '', result = ''] = verdict
  console.error(`  ${measure}: ${format(value, unit)}${target && ` (${target}: ${result})`}`)
  appendFileSync(process.env.BENCH_RESULTS, `| ${measure} | ${format(value, unit)} | ${target} | ${result} |\n`)
}
