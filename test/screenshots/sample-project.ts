export const FILES = {
  'package.json': '{ "name": "payments-api", "type": "module", "scripts": { "test": "node --test" } }\n',
  'src/http/client.ts': `const BACKOFF_MS = [200, 800, 3200]

export async function request(method, path, body) {
  for (const wait of method === 'GET' ? BACKOFF_MS : []) {
    const response = await send(method, path, body)
    if (response.status < 500) return response
    await sleep(wait) // then retry
  }
  return send(method, path, body)
}
`,
  'src/webhooks/deliver.ts': `export async function deliver(event) {
  if (await delivered.has(event.id)) return
  await retry(() => post(event.url, event))
  await delivered.add(event.id)
}
`,
  'src/queue/worker.ts': `export async function work(job) {
  try {
    await gateway.charge(job.order)
  } catch (error) {
    await requeue(job) // retry later
  }
}
`,
  'src/billing/invoice.ts': `import { gateway } from '../gateway/v1'

export const settle = (invoice) => gateway.charge(invoice.total)
`,
  'src/orders/checkout.ts': `import { gateway } from '../gateway/v1'

export const checkout = (cart) => gateway.charge(cart.total)
`,
}
