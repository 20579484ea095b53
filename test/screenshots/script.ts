import { setTimeout as delay } from 'node:timers/promises'
import { call } from '../support/model-server'

export const PROMPTS = {
  'Explain the webhook flow': 'How does a webhook get from an event to the customer?',
  'Migrate to the v2 client': 'Move billing and orders to the v2 gateway client.',
  'Audit the retry logic': 'Customers are sometimes charged twice. Find every retry path and fix the unsafe ones.',
  'Charge each order once': 'Stop the queue worker from charging twice after a timeout.',
  'Compare double-charge fixes': 'Make the failing worker test pass.',
}

const STILL_AT_WORK = { fault: 'hang' }
const saying = (text, reply) => ({ text, ...reply })
const read = (path) => call('read', { path })
const toV2 = (path) => call('edit', { path, old: 'gateway/v1', new: 'gateway/v2' })

const WORKER = 'src/queue/worker.js'
const inWorker = (old, replacement) => call('edit', { path: WORKER, old, new: replacement })
const ADD_KEY = inWorker('charge(job.order)', 'charge(job.order, { key: job.id })')
const PARK = inWorker(
  '    if (job.tries',
  "    if (error.code === 'timeout') return queue.park(job, error)\n    if (job.tries",
)
const NOTES = `# Payments

Each charge carries the id of its job as an idempotency key.
The gateway ignores a key that it has seen, so a retry is safe.
`

/** What each attempt does. The third passes by weakening the test, and the fourth never passes. */
const FIXES = [
  ADD_KEY,
  PARK,
  call('edit', { path: 'test/worker.test.js', old: "test('a timeout", new: "test.skip('a timeout" }),
  inWorker('MAX_TRIES = 5', 'MAX_TRIES = 2'),
]
/** The judge's reasons, the best first, by what it finds in an attempt's diff. */
const REASONS = {
  'key: job.id': 'An idempotency key makes every retry safe.',
  "=== 'timeout'": 'Safe, but each timeout now needs a person.',
  'test.skip': 'It skips the test and fixes nothing.',
}

function judge(brief) {
  const attempts = brief.split('## Attempt ').slice(1)
  const ranking = Object.entries(REASONS).map(([words, reason]) => ({
    id: attempts.find((text) => text.includes(words)).match(/s\d+/)[0],
    reason,
  }))
  return call('submit', { result: { ranking } })
}

const AUDIT = [
  { label: 'http-client', agent: 'explore', task: 'Find where the HTTP client retries.' },
  { label: 'webhooks', agent: 'explore', task: 'Find where webhook delivery retries.' },
  { label: 'fix-queue', task: 'Make the retries of the queue worker safe.' },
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
    read('src/webhooks/deliver.js'),
    'Each event is posted until it is accepted, and its id is then remembered: see src/webhooks/deliver.js:2.',
  ],

  [PROMPTS['Audit the retry logic']]: [
    saying(
      "Retries live in several places, so I'll have them looked at side by side.",
      call('subagent', { tasks: AUDIT }),
    ),
  ],
  [AUDIT[0].task]: [read('src/http/client.js'), 'Only GET requests are retried, which is safe.'],
  [AUDIT[1].task]: [call('ls'), read('src/webhooks/deliver.js'), 'Deliveries are deduplicated by event id.'],
  [AUDIT[2].task]: [
    call('grep', { pattern: 'retry', path: 'src' }),
    read('src/queue/worker.js'),
    saying('The worker requeues on **any** error, including a timeout after the charge went through.', ADD_KEY),
    call('ask_user', {
      question: 'Should a charge that timed out be retried, or parked for a person to review?',
      options: ['Retry with an idempotency key', 'Park it'],
    }),
  ],
  [AUDIT[3].task]: [read('src/queue/worker.js'), call('bash', { command: 'npm test -- test/worker.test.js' })],
  [AUDIT[4].task]: [read('src/orders/checkout.js'), read('src/billing/invoice.js'), STILL_AT_WORK],

  [PROMPTS['Charge each order once']]: [
    read(WORKER),
    saying('A timeout is retried even if the charge went through. An idempotency key makes that safe.', ADD_KEY),
    call('write', { path: 'docs/payments.md', content: NOTES }),
    call('bash', { command: 'npm test' }),
    call('subagent', { label: 'review', agent: 'review', task: 'Review the idempotency key.' }),
    'Each charge now carries its job id as an idempotency key, so a retry cannot charge twice.',
  ],
  'Review the idempotency key.': [
    read(WORKER),
    call('submit', {
      result: {
        verdict: 'holds_with_caveats',
        findings: [{ path: WORKER, line: 6, severity: 'low', text: 'Two jobs for one order get different keys.' }],
      },
    }),
  ],

  [PROMPTS['Migrate to the v2 client']]: [call('workflow', { name: 'v2-client', steps: MIGRATION })],
  [MIGRATION[0].task]: [call('grep', { pattern: 'gateway/v1' }), 'Billing and orders each call it once.'],
  [MIGRATION[1].task]: [
    read('src/billing/invoice.js'),
    call('ask_user', { question: 'Does v2 take amounts in cents?', options: ['In cents'] }),
    toV2('src/billing/invoice.js'),
    'Billing uses v2.',
  ],
  [MIGRATION[2].task]: [
    read('src/orders/checkout.js'),
    call('fork', { note: 'keep the old adapter' }),
    toV2('src/orders/checkout.js'),
    'Orders use v2.',
  ],
}

function replyTo({ first, last, turn }) {
  if (last.includes('keep the old adapter')) return STILL_AT_WORK
  if (first.includes('Rank these rival')) return judge(first)
  if (first.includes(PROMPTS['Compare double-charge fixes'])) return turn ? 'The worker is fixed.' : FIXES.shift()
  return Object.entries(REPLIES).find(([words]) => first.includes(words))[1][turn]
}

/** It takes its time and reports tokens as a model would, so that the clocks, costs and timeline have something to show. */
export async function script(request) {
  const reply = replyTo(request)
  await delay(1200 + ((request.first.length + request.turn) % 4) * 600)
  const usage = { input: 1400, output: 420, cacheRead: 9000 * (request.turn + 1), cacheWrite: 900 }
  return { usage, ...(typeof reply === 'string' ? { text: reply } : reply) }
}

export const title = ({ text }) =>
  Object.keys(PROMPTS).find((name) => text.includes(PROMPTS[name])) ?? 'Keep the old adapter'
