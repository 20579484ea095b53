import { setTimeout as delay } from 'node:timers/promises'
import { call } from '../support/model-server'

export const PROMPTS = {
  'Explain the webhook flow': 'How does a webhook get from an event to the customer?',
  'Migrate to the v2 client': 'Move billing and orders to the v2 gateway client.',
  'Audit the retry logic': 'Customers are sometimes charged twice. Find every retry path and fix the unsafe ones.',
}

const STILL_AT_WORK = { fault: 'hang' }
const saying = (text, reply) => ({ text, ...reply })
const read = (path) => call('read', { path })
const toV2 = (path) => call('edit', { path, old: 'gateway/v1', new: 'gateway/v2' })

const AUDIT = [
  { label: 'http-client', agent: 'explore', task: 'Find where the HTTP client retries.' },
  { label: 'webhooks', agent: 'explore', task: 'Find where webhook delivery retries.' },
  { label: 'fix-queue', task: 'Stop the queue worker from charging twice.' },
  { label: 'reproduce', task: 'Reproduce the double charge with a test.' },
  { label: 'ledger', agent: 'explore', task: 'Trace a charge through billing and orders.' },
]

const MIGRATION = [
  { id: 'survey', agent: 'explore', task: 'List the callers of the v1 client.' },
  { id: 'billing', needs: ['survey'], task: 'Port billing.' },
  { id: 'orders', needs: ['survey'], task: 'Port orders.' },
  { id: 'check', needs: ['billing', 'orders'], agent: 'review', task: 'Check both ports.' },
]

/** The replies of each run, by the words that it starts from. */
const REPLIES = {
  [PROMPTS['Explain the webhook flow']]: [
    read('src/webhooks/deliver.ts'),
    'Each event is posted until it is accepted, and its id is then remembered: see src/webhooks/deliver.ts:2.',
  ],

  [PROMPTS['Audit the retry logic']]: [
    saying(
      "Retries live in several places, so I'll have them looked at side by side.",
      call('subagent', { tasks: AUDIT }),
    ),
  ],
  [AUDIT[0].task]: [read('src/http/client.ts'), 'Only GET requests are retried, which is safe.'],
  [AUDIT[1].task]: [call('ls'), read('src/webhooks/deliver.ts'), 'Deliveries are deduplicated by event id.'],
  [AUDIT[2].task]: [
    call('grep', { pattern: 'retry', path: 'src' }),
    read('src/queue/worker.ts'),
    saying(
      'The worker requeues on **any** error, including a timeout after the charge went through.',
      call('edit', {
        path: 'src/queue/worker.ts',
        old: '    await requeue(job)',
        new: '    if (!isSafe(error)) throw error\n    await requeue(job)',
      }),
    ),
    call('ask_user', {
      question: 'Should a charge that timed out be retried, or parked for a person to review?',
      options: ['Retry with an idempotency key', 'Park it'],
    }),
  ],
  [AUDIT[3].task]: [read('src/queue/worker.ts'), call('bash', { command: 'npm test -- queue/retry.test.ts' })],
  [AUDIT[4].task]: [read('src/orders/checkout.ts'), read('src/billing/invoice.ts'), STILL_AT_WORK],

  [PROMPTS['Migrate to the v2 client']]: [call('workflow', { name: 'v2-client', steps: MIGRATION })],
  [MIGRATION[0].task]: [call('grep', { pattern: 'gateway/v1' }), 'Billing and orders each call it once.'],
  [MIGRATION[1].task]: [
    read('src/billing/invoice.ts'),
    call('ask_user', { question: 'Does v2 take amounts in cents?', options: ['In cents'] }),
    toV2('src/billing/invoice.ts'),
    'Billing uses v2.',
  ],
  [MIGRATION[2].task]: [
    read('src/orders/checkout.ts'),
    call('fork', { note: 'keep the old adapter' }),
    toV2('src/orders/checkout.ts'),
    'Orders use v2.',
  ],
}

/** It takes its time and reports tokens as a model would, so that the clocks, costs and timeline have something to show. */
export async function script({ first, last, turn }) {
  if (last.includes('keep the old adapter')) return STILL_AT_WORK
  const [opening, replies] = Object.entries(REPLIES).find(([words]) => first.includes(words))
  await delay(1200 + ((opening.length + turn) % 4) * 600)
  const usage = { input: 1400, output: 420, cacheRead: 9000 * (turn + 1), cacheWrite: 900 }
  const reply = replies[turn]
  return { usage, ...(typeof reply === 'string' ? { text: reply } : reply) }
}
