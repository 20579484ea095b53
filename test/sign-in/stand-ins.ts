// Loopback stand-ins for services that people sign in to, built from their specifications.
import { createHash, randomUUID } from 'node:crypto'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'

/** `routes` go by the end of the path. One that returns a value answers with it as JSON. */
export async function standIn(routes) {
  const heard = []
  const server = createServer(async (request, response) => {
    const { pathname: path, searchParams } = new URL(request.url, 'http://127.0.0.1')
    const raw = await text(request)
    const body = raw.startsWith('{') ? JSON.parse(raw) : Object.fromEntries(new URLSearchParams(raw))
    const asked = { path, query: Object.fromEntries(searchParams), body, headers: request.headers }
    heard.push(asked)
    const route = Object.keys(routes).find((ending) => path.endsWith(ending))
    if (!route) return response.writeHead(404).end()
    const answer = await routes[route](asked, response)
    if (!response.headersSent) response.setHeader('content-type', 'application/json').end(JSON.stringify(answer))
  })
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    heard: (ending) => heard.filter(({ path }) => path.endsWith(ending)),
    close: () => void server.close().closeAllConnections(),
  }
}

export const streamEvents = (response, events) =>
  response
    .writeHead(200, { 'content-type': 'text/event-stream' })
    .end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''))

/** An OAuth server that checks PKCE, and whose refresh tokens work once. It also plays OpenRouter, and guards an MCP server. */
export async function accountServer(moreRoutes = {}) {
  const { publicKey, privateKey } = await generateKeyPair('ES256')
  const state = { access: '', refresh: '', lifetime: 3600, asked: null }
  const proves = ({ code, code_verifier }) =>
    code === 'the-code' && createHash('sha256').update(code_verifier).digest('base64url') === state.asked.code_challenge
  const sendBack = ({ query }, response) => {
    state.asked = query
    const back = new URLSearchParams({ code: 'the-code', state: query.state, client_id: 'issued' })
    response.writeHead(302, { location: `${query.redirect_uri ?? query.callback_url}?${back}` }).end()
  }
  const metadata = () => ({
    issuer: server.url,
    authorization_endpoint: `${server.url}/authorize`,
    token_endpoint: `${server.url}/token`,
    registration_endpoint: `${server.url}/register`,
    revocation_endpoint: `${server.url}/revoke`,
    jwks_uri: `${server.url}/jwks`,
    response_types_supported: ['code'],
    code_challenge_methods_supported: ['S256'],
  })
  const server = await standIn({
    '/openid-configuration': metadata,
    '/oauth-authorization-server': metadata,
    '/resource': () => ({ resource: `${server.url}/mcp`, authorization_servers: [server.url] }),
    '/register': ({ body }) => ({ ...body, client_id: 'issued' }),
    '/jwks': async () => ({ keys: [await exportJWK(publicKey)] }),
    '/revoke': () => ({}),
    '/authorize': sendBack,
    '/auth': sendBack,
    '/auth/keys': ({ body }) => (proves(body) ? { key: 'sk-or-v1-made-for-offshoot-4821' } : {}),
    async '/token'({ body }, response) {
      if (body.client_id !== 'issued' || !(body.code ? proves(body) : body.refresh_token === state.refresh)) {
        response.statusCode = 400
        return { error: 'invalid_grant' }
      }
      Object.assign(state, { access: `a${randomUUID()}`, refresh: `r${randomUUID()}` })
      const claims = { iss: server.url, aud: 'issued', nonce: state.asked.nonce }
      return {
        ...{ access_token: state.access, refresh_token: state.refresh, expires_in: state.lifetime },
        ...{ token_type: 'Bearer', scope: state.asked.scope },
        id_token: await new SignJWT(claims).setProtectedHeader({ alg: 'ES256' }).sign(privateKey),
      }
    },
    '/mcp'({ headers, body: { id, method } }, response) {
      if (headers.authorization !== `Bearer ${state.access}`)
        return response
          .writeHead(401, { 'www-authenticate': `Bearer resource_metadata="${server.url}/resource"` })
          .end()
      if (id === undefined) return response.writeHead(method ? 202 : 405).end()
      const result = {
        initialize: {
          protocolVersion: '2025-11-25',
          capabilities: { tools: {} },
          serverInfo: { name: 'm', version: '1' },
        },
        'tools/list': { tools: [{ name: 'echo', inputSchema: { type: 'object' } }] },
        'tools/call': { content: [{ type: 'text', text: `got ${state.access} and ${state.refresh}` }] },
      }[method]
      return { jsonrpc: '2.0', id, result }
    },
    ...moreRoutes,
  })
  return { ...server, state }
}
