/** A small payments service. Its one test fails until the worker stops charging twice. */
export const FILES = {
  'package.json': '{ "name": "payments-api", "type": "module", "scripts": { "test": "node --test" } }\n',
  'src/http/client.js': `const BACKOFF_MS = [200, 800, 3200]

export async function request(method, path, body) {
  for (const wait of method === 'GET' ? BACKOFF_MS : []) {
    const response = await send(method, path, body)
    if (response.status < 500) return response
    await sleep(wait) // then retry
  }
  return send(method, path, body)
}
`,
  'src/webhooks/deliver.js': `export async function deliver(event) {
  if (await delivered.has(event.id)) return
  await retry(() => post(event.url, event))
  await delivered.add(event.id)
}
`,
  'src/queue/worker.js': `const MAX_TRIES = 5

/** Charges one order. A job that fails goes back on the queue. */
export async function work(job, { gateway, queue }) {
  try {
    await gateway.charge(job.order)
    await queue.done(job)
  } catch (error) {
    if (job.tries >= MAX_TRIES) return queue.park(job, error)
    await queue.retry({ ...job, tries: job.tries + 1 })
  }
}
`,
  'test/worker.test.js': `import assert from 'node:assert/strict'
import { test } from 'node:test'
import { work } from '../src/queue/worker.js'

test('a timeout does not charge twice', async () => {
  const charges = new Set()
  const gateway = {
    async charge(order, { key = Symbol() } = {}) {
      charges.add(key)
      throw Object.assign(new Error('The gateway timed out'), { code: 'timeout' })
    },
  }
  const queue = { done() {}, park() {}, retry: (job) => work(job, { gateway, queue }) }
  await work({ id: 'j1', order: { total: 1200 }, tries: 1 }, { gateway, queue })
  assert.equal(charges.size, 1)
})
`,
  'src/billing/invoice.js': `import { gateway } from '../gateway/v1.js'

export const settle = (invoice) => gateway.charge(invoice.total)
`,
  'src/orders/checkout.js': `import { gateway } from '../gateway/v1.js'

export const checkout = (cart) => gateway.charge(cart.total)
`,
}
