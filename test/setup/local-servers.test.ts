import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { scratch } from './scratch'

const list = (...ids) => ({ data: ids.map((id) => ({ id })) })

/** Answers by path, with the model that a request names after a space. */
async function serve(routes) {
  const server = createServer(async (request, response) => {
    const { model } = JSON.parse((await text(request)) || '{}')
    const answer = routes[model ? `${request.url} ${model}` : request.url]
    response.writeHead(answer ? 200 : 404).end(JSON.stringify(answer))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return `http://127.0.0.1:${server.address().port}`
}

const OLLAMA = {
  '/v1/models': list('loaded:8b', 'tuned:latest', 'idle:1b', 'embed'),
  '/api/ps': { models: [{ name: 'loaded:8b', context_length: 65536 }] },
  '/api/show loaded:8b': { capabilities: ['completion', 'vision'] },
  '/api/show tuned:latest': { parameters: 'stop "x"\nnum_ctx     32768', capabilities: ['completion'] },
  '/api/show idle:1b': { model_info: { 'llama.context_length': 131072 }, capabilities: ['completion'] },
  '/api/show embed': { capabilities: ['embedding'] },
}
const LM_STUDIO = {
  '/v1/models': list('org/a', 'embed'),
  '/api/v0/models': {
    data: [
      { id: 'org/a', type: 'llm', max_context_length: 131072, loaded_context_length: 16384 },
      { id: 'embed', type: 'embeddings' },
    ],
  },
}
const LLAMA_CPP = { '/v1/models': list('a.gguf'), '/props': { default_generation_settings: { n_ctx: 8192 } } }

test.each([
  ['ollama', OLLAMA, { 'ollama/loaded:8b': 65536, 'ollama/tuned:latest': 32768, 'ollama/idle:1b': 4096 }],
  ['lmstudio', LM_STUDIO, { 'lmstudio/org/a': 16384 }],
  ['llamacpp', LLAMA_CPP, { 'llamacpp/a.gguf': 8192 }],
])('saves the chat models of %s, free and with the windows that they run with', async (id, routes, windows) => {
  const { setup, open } = scratch()
  const url = await serve(routes)
  expect(await setup.endpoints.addLocalServer({ id, baseUrl: `${url}/v1/` })).toEqual(Object.keys(windows))
  const { models } = open()
  for (const [reference, contextWindow] of Object.entries(windows)) {
    const { model } = await models.resolve(reference)
    expect(model).toMatchObject({ baseUrl: `${url}/v1`, contextWindow, price: { input: 0, output: 0 } })
    expect(await models.access(model)).toEqual({ apiKey: '' })
  }
})

test('reading a server again keeps a window that the person set and the server does not tell, and their comments', async () => {
  const baseUrl = await serve(OLLAMA)
  const ollama = { api: 'openai-completions', baseUrl, models: [{ id: 'idle:1b', contextWindow: 64000 }] }
  const config = JSON.stringify({ providers: { ollama } }, null, 2).replace('64000', '64000 // raised')
  const { setup, read } = scratch({ config })
  await setup.endpoints.addLocalServer({ id: 'ollama', baseUrl })
  expect(read()).toMatch(/64000,? \/\/ raised/)
  expect((await setup.models.resolve('idle')).model.contextWindow).toBe(64000)
})

test.each([
  [{}, /status 404. Start it, or correct the address/],
  [{ '/v1/models': 'a page' }, /not a model server/],
  [{ '/v1/models': { data: null } }, /no chat model in Ollama/],
])('saves nothing for a server that answers %j', async (routes, message) => {
  const { setup, file } = scratch()
  await expect(setup.endpoints.addLocalServer({ id: 'ollama', baseUrl: await serve(routes) })).rejects.toThrow(message)
  expect(existsSync(file)).toBe(false)
})
