import { join } from 'node:path'
import { crc32 } from 'node:zlib'
import { expect, onTestFinished, test } from 'vitest'
import { onStage, stage, stageWorld } from '../extensions/stage'
import { cli, cliJson, startCli } from '../support/cli'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'
import { accountServer, standIn, streamEvents } from './stand-ins'

skipWithout('noKeychain')

async function started(starting) {
  const server = await starting
  onTestFinished(server.close)
  return server
}

async function signIn(app, account) {
  const attempt = await app.call('beginSignIn', account)
  await fetch(attempt.url)
  await app.call('awaitSignIn', attempt)
}

test('an MCP server is signed in to, its tokens are renewed and redacted, and an ended sign-in says so', async () => {
  const server = await started(accountServer())
  const app = await stage({ config: { mcp: { m: { url: `${server.url}/mcp` } } } })
  const account = { kind: 'server', name: 'm' }
  expect(await app.call('restartMcpServer', { name: 'm' })).toMatchObject({ status: 'failed', signIn: 'needed' })

  const abandoned = await app.call('beginSignIn', account)
  const back = new URL(abandoned.url).searchParams.get('redirect_uri')
  expect((await fetch(`${back}?code=the-code&state=stale`)).status).toBe(400)
  await app.call('cancelSignIn', abandoned)
  await expect(app.call('awaitSignIn', abandoned)).rejects.toThrow('cancelled')

  await signIn(app, account)
  expect(await app.servers()).toMatchObject([{ status: 'ready', signIn: 'done' }])
  server.state.access = 'ended'
  const [{ text }] = await app.play([['mcp__m__echo']])
  expect(text).toMatch(/^got \[redacted\] and \[redacted\]$/i)
  expect(server.heard('/token').at(-1).body).toMatchObject({
    grant_type: 'refresh_token',
    resource: `${server.url}/mcp`,
  })

  Object.assign(server.state, { access: 'ended', refresh: 'ended' })
  expect((await app.play([['mcp__m__echo']]))[0].text).toMatch(/^The call .* "offshoot login m"/)
  await app.call('signOut', account)
  expect(await app.call('restartMcpServer', { name: 'm' })).toMatchObject({ signIn: 'needed' })
})

test('a ChatGPT plan is used under our name, renewed once for two engines, and bound by the token budget', async () => {
  const item = { type: 'function_call', id: 'fc_1', call_id: 'call_1', name: 'ls', arguments: '{}' }
  const usage = { input_tokens: 900, output_tokens: 100 }
  const server = await started(
    accountServer({
      '/responses': (_, response) =>
        streamEvents(response, [
          { type: 'response.output_item.added', output_index: 0, item },
          { type: 'response.output_item.done', output_index: 0, item },
          { type: 'response.completed', response: { status: 'completed', usage } },
        ]),
    }),
  )
  const providers = { 'chatgpt-plan': { baseUrl: server.url, signInUrl: server.url } }
  const world = await stageWorld({ config: { providers, model: 'chatgpt-plan/gpt-6.2-sol' } })
  expect((await cli(world, ['run', 'Hi'])).stderr).toContain('offshoot login chatgpt')

  server.state.lifetime = 0
  const login = startCli(world, ['login', 'chatgpt'])
  await expect.poll(() => login.output.stderr, { timeout: 20_000 }).toMatch(/http\S+\n/)
  await fetch(/http\S+/.exec(login.output.stderr)[0])
  expect(await login.done).toMatchObject({ code: 0 })
  expect(server.state.asked).toMatchObject({ client_id: 'dynamic_agent_client', agent_name_hint: 'Offshoot' })

  server.state.lifetime = 3600
  const runs = await Promise.all([1, 2].map(() => cli(world, ['run', '--budget-tokens', '900', 'Hi'])))
  expect(runs).toMatchObject([{ code: 3 }, { code: 3 }])
  expect(server.heard('/token')).toHaveLength(2)
  const [{ headers, body }] = server.heard('/responses')
  expect(headers.authorization).toBe(`Bearer ${server.state.access}`)
  expect(body).not.toHaveProperty('max_output_tokens')
  expect(body.input.slice(0, 2)).toMatchObject([{ type: 'additional_tools' }, { role: 'developer' }])
  expect(await cliJson(world, 'usage')).toMatchObject({ costUsd: 0, subscribed: 2 })

  expect(await cli(world, ['logout', 'chatgpt'])).toMatchObject({ code: 0 })
  expect(server.heard('/revoke')).toMatchObject([{ body: { token: server.state.refresh } }])
})

test('signing in to OpenRouter stores a key', async () => {
  const server = await started(accountServer())
  const app = await onStage(await stageWorld({ config: { providers: { openrouter: { signInUrl: server.url } } } }))
  await signIn(app, { kind: 'provider', name: 'openrouter' })
  const { providers } = await app.call('models', {})
  expect(providers.find(({ id }) => id === 'openrouter').key).toMatch(/^(file|keychain)$/)
})

/** One message of an AWS event stream. */
function frame([type, payload]) {
  const header = ([name, value]) =>
    Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)])
  const headers = Buffer.concat(Object.entries({ ':message-type': 'event', ':event-type': type }).map(header))
  const number = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex')
  const checked = (...parts) => Buffer.concat([...parts, number(crc32(Buffer.concat(parts)))])
  const body = Buffer.from(JSON.stringify(payload))
  return checked(checked(number(16 + headers.length + body.length), number(headers.length)), headers, body)
}

test("Bedrock is signed for with a profile's keys and region, and its rate limit is waited out", async () => {
  const events = Object.entries({
    messageStart: { role: 'assistant' },
    contentBlockDelta: { contentBlockIndex: 0, delta: { text: 'From Bedrock' } },
    messageStop: { stopReason: 'end_turn' },
    metadata: { usage: { inputTokens: 5, outputTokens: 2 } },
  })
  const server = await started(
    standIn({
      '/converse-stream': (_, response) =>
        server.heard('').length === 1
          ? response.writeHead(429, { 'x-amzn-errortype': 'ThrottlingException' }).end('{"message":"Too many tokens"}')
          : response.writeHead(200).end(Buffer.concat(events.map(frame))),
    }),
  )
  const world = await stageWorld({
    env: { AWS_PROFILE: 'work', AWS_EC2_METADATA_DISABLED: 'true', AWS_ENDPOINT_URL_BEDROCK_RUNTIME: server.url },
    user: {
      '.aws/credentials': '[work]\naws_access_key_id = MADEUPID\naws_secret_access_key = made-up-secret-8841\n',
      '.aws/config': '[profile work]\nregion = eu-west-3\n',
    },
  })
  const model = 'amazon-bedrock/global.anthropic.claude-sonnet-5-5'
  expect(await cli(world, ['run', '--model', model, 'Hi'])).toMatchObject({ code: 0, stdout: 'From Bedrock\n' })
  const { headers } = server.heard('')[1]
  expect(headers.authorization).toMatch(/^AWS4-HMAC-SHA256 Credential=MADEUPID\/\d+\/eu-west-3\/bedrock\//)
  expect(headers['amz-sdk-request']).toBe('attempt=1; max=1')
})

test('Vertex AI takes a token from the application default credentials', async () => {
  const candidates = [{ content: { role: 'model', parts: [{ text: 'From Vertex' }] }, finishReason: 'STOP' }]
  const server = await started(
    standIn({
      '/token': () => ({ access_token: 'made-up-token-5512', expires_in: 3600 }),
      ':streamGenerateContent': (_, response) => streamEvents(response, [{ candidates }]),
    }),
  )
  const world = await stageWorld({
    config: { model: 'google-vertex/gemini-3.8-flash', providers: { 'google-vertex': { baseUrl: server.url } } },
    env: { GOOGLE_CLOUD_PROJECT: 'shop', METADATA_SERVER_DETECTION: 'none' },
  })
  const credentials = {
    type: 'external_account',
    audience: 'pool',
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    token_url: `${server.url}/token`,
    credential_source: { file: join(world.userHome, 'subject') },
  }
  writeFiles(world.userHome, { subject: 'made-up', 'google.json': JSON.stringify(credentials) })
  world.env.GOOGLE_APPLICATION_CREDENTIALS = join(world.userHome, 'google.json')
  expect(await cli(world, ['run', 'Hi'])).toMatchObject({ code: 0, stdout: 'From Vertex\n' })
  const [{ path, headers }] = server.heard(':streamGenerateContent')
  expect(path).toBe(
    '/v1/projects/shop/locations/global/publishers/google/models/gemini-3.8-flash:streamGenerateContent',
  )
  expect(headers.authorization).toBe('Bearer made-up-token-5512')
  expect(headers).not.toHaveProperty('x-goog-api-key')
})
