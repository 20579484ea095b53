import { expect, test } from 'vitest'
import { retryDelay } from '../../src/engine/runtime/scheduler/provider-gate'

/** How long a request goes on trying when no connection can be made. */
function patienceMinutes(baseUrl, reachedBefore) {
  const failures = []
  let total = 0
  for (let wait = 0; wait !== undefined; wait = retryDelay(failures, { baseUrl }, { reachedBefore, outageMs: total })) {
    total += wait
    failures.push({ kind: 'unreachable', message: 'No connection' })
  }
  return total / 60_000
}

test('a lost network is waited out, while a wrong address or a stopped local server fails at once', () => {
  expect(patienceMinutes('https://models.example', true)).toBeGreaterThan(40)
  expect(patienceMinutes('https://models.example', false)).toBeLessThan(0.1)
  expect(patienceMinutes('http://127.0.0.1:8080', true)).toBeLessThan(0.1)
})
