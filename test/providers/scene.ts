// An engine on a provider's built-in entry, with the recorder between them. In a rehearsal the scripted server is the provider.
import { randomUUID } from 'node:crypto'
import { expect, inject, onTestFinished } from 'vitest'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { startRecorder } from './recorder'

export const live = inject('live') === true

/** For all of one row's tests together. Requests in flight can pass it, which is why replies are kept short. */
const BUDGET_USD = Number(process.env.PROVIDERS_BUDGET_USD || 0.25)
const MAX_REPLY_TOKENS = 4096
/** In one test. This also bounds a provider that reports no usage. */
const MAX_REQUESTS = 15
const KINDS = ['input', 'output', 'cacheRead', 'cacheWrite']

export const READ = 'Call the read tool on word.txt, then reply with only the word in that file.'
export const ASK = 'Call the ask_user tool to ask me what to do next, then do as I answer.'
export const DELEGATE = `Call the subagent tool once with this task, then reply with only the word that it reports: ${READ}`

/** Does as those prompts say. */
function obey({ tools, last, results }) {
  const thinking = 'Let me see.'
  if (tools.length > 0) {
    if (last.includes(DELEGATE)) return { thinking, ...call('subagent', { task: READ }) }
    if (last.includes(READ)) return { thinking, ...call('read', { path: 'word.txt' }) }
    if (last.includes(ASK)) return { thinking, ...call('ask_user', { question: 'What next?' }) }
  }
  return { thinking, text: results[0]?.text ?? 'Ready' }
}

/** By row, all that has passed in its tests. */
const spending = new Map()

export async function scene(row) {
  const word = `w${randomUUID().slice(0, 8)}`
  const world = await testWorld({ script: obey, files: { 'word.txt': word }, serverOptions: { title: obey } })
  const model = process.env[`PROVIDERS_MODEL_${row.name.toUpperCase()}`] || row.model
  const provider = live
    ? { address: row.address, key: process.env[row.variable].trim() }
    : { address: world.server.url, key: world.server.key }

  const prices = new Map()
  const costOf = ({ model, usage }) =>
    KINDS.reduce((sum, kind) => sum + (usage ? (usage[kind] * prices.get(model)[kind]) / 1e6 : 0), 0)
  const earlierUsd = spending.get(row) ?? 0
  const spentUsd = () => recorder.exchanges.reduce((sum, exchange) => sum + costOf(exchange), 0)
  const recorder = await startRecorder(world.root, provider, ({ model }) => {
    if (!prices.get(model)) return `${model} has no known price, so the budget could not hold`
    if (!(earlierUsd + spentUsd() < BUDGET_USD)) return `The budget of $${BUDGET_USD} for ${row.name} is spent`
    return recorder.exchanges.length > MAX_REQUESTS && `One test made more than ${MAX_REQUESTS} requests`
  })
  onTestFinished(() => void spending.set(row, earlierUsd + spentUsd()))

  Object.assign(world.env, { [row.variable]: recorder.key, NODE_EXTRA_CA_CERTS: recorder.certificate })
  world.writeConfig({
    model: `${row.id}/${model}`,
    providers: { [row.id]: { baseUrl: recorder.url, models: [{ id: model, maxTokens: MAX_REPLY_TOKENS }] } },
    // A real model is at work on a maintainer's machine.
    permission: { bash: 'deny', fetch: 'deny' },
    agent: { reader: { prompt: 'Do as you are asked.', tools: ['read', 'ask_user'] } },
  })
  const app = await connect(world)
  for (const { id, price } of (await app.call('models', {})).models) prices.set(id, price)

  const expectNoRefusals = () => expect(recorder.exchanges.flatMap(({ error }) => error ?? [])).toEqual([])
  return {
    ...app,
    world,
    word,
    recorder,
    model: `${row.id}/${model}`,
    /** The requests that hold this text, without those for titles, which have no tools. */
    requestsWith: (text) => recorder.exchanges.filter(({ body }) => body.tools && JSON.stringify(body).includes(text)),
    /** Waits for the run to rest, as `status`. A refusal fails even if the engine recovered from it. */
    async rests(key, status = 'completed') {
      const tree = await app.settled(key)
      expectNoRefusals()
      expect(tree.runs.find((run) => run.key === key)).toMatchObject({ status, reason: null })
      return tree
    },
    async lastWords(key) {
      const { blocks } = (await app.history(key)).findLast(({ role }) => role === 'assistant')
      return blocks.flatMap(({ type, text }) => (type === 'text' ? text : [])).join('')
    },
    /** Waits until the spend that `read` gives is what the provider has reported in all, to the token. */
    async expectProvidersTotal(read) {
      await expect
        .poll(async () => {
          const ours = await read()
          const { exchanges } = recorder
          const theirs = (kind) => exchanges.reduce((sum, { usage }) => sum + (usage?.[kind] ?? Number.NaN), 0)
          const { estimated, unpriced, costUsd } = ours
          const gaps = KINDS.map((kind) => [`${kind}Gap`, ours[kind] - theirs(kind)])
          return { ...Object.fromEntries(gaps), usdGap: costUsd - spentUsd(), estimated, unpriced }
        })
        .toEqual({
          ...Object.fromEntries(KINDS.map((kind) => [`${kind}Gap`, 0])),
          usdGap: expect.closeTo(0, 8),
          estimated: 0,
          unpriced: 0,
        })
    },
  }
}
