// Sign in with ChatGPT, as OpenAI offers it to open-source apps: https://developers.openai.com/siwc/token-sharing-open-source
import { randomUUID } from 'node:crypto'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'zod'
import { Refusal } from '../../../protocol/errors'
import { CHATGPT } from '../../../protocol/models'
import { saveFile } from '../../../system/atomic-write'
import { type Flow, proofKey, Rejected, randomText, requestJson } from './browser'
import { isExpiring, type SavedSignIns, type SignIn } from './saved'

const ISSUER = 'https://auth.openai.com'
const RESOURCE = 'https://api.openai.com/v1'
const PLAN_SCOPE = 'chatgpt.tokens.use.direct'
const SIGN_IN_AGAIN = `Sign in again in Settings → Models, or with "offshoot login chatgpt".`

const tokensSchema = z.object({
  access_token: z.string(),
  refresh_token: z.string().optional(),
  expires_in: z.number(),
})
const grantSchema = z.object({ id_token: z.string(), scope: z.string() })
const metadataSchema = z.object({ issuer: z.string(), jwks_uri: z.url(), revocation_endpoint: z.url().optional() })

interface Account extends SignIn {
  issuer: string
  /** OpenAI issues one for each account and workspace. */
  clientId: string
  revokeAt?: string
}

function requestTokens({ issuer, clientId }: Pick<Account, 'issuer' | 'clientId'>, grant: Record<string, string>) {
  const body = new URLSearchParams({ ...grant, client_id: clientId, resource: RESOURCE })
  return requestJson(`${issuer}/api/accounts/oauth/token`, { method: 'POST', body })
}

/** OpenAI asks for a lasting name for each installation. It is random, and says nothing about the machine. */
function hostId(home: string): string {
  const file = join(home, 'installation-id')
  if (!existsSync(file)) saveFile(file, `urn:uuid:${randomUUID()}`, { mode: 0o600 })
  return readFileSync(file, 'utf8').trim()
}

export function chatGptFlow(signIns: SavedSignIns, home: string, issuer = ISSUER): Flow {
  return {
    async run({ origin, state, visit }) {
      const earlier = (await signIns.read<Account>(CHATGPT))?.clientId
      const { verifier, challenge } = proofKey()
      const nonce = randomText()
      const redirect_uri = `${origin}/auth/callback`
      const query = new URLSearchParams({
        client_id: earlier ?? 'dynamic_agent_client',
        ...(!earlier && { agent_name_hint: 'Offshoot' }),
        ext_agent_host_id: hostId(home),
        response_type: 'code',
        scope: `openid profile email offline_access resource.invoke ${PLAN_SCOPE}`,
        resource: RESOURCE,
        ...{ redirect_uri, state, nonce, ...challenge },
      })
      const returned = await visit(`${issuer}/api/accounts/authorize?${query}`)
      const clientId = earlier ?? returned.get('client_id')
      if (!clientId) throw new Refusal('ChatGPT did not register Offshoot. Try again.')
      const code = returned.get('code') ?? ''
      const grant = { grant_type: 'authorization_code', code, code_verifier: verifier, redirect_uri }
      const granted = await requestTokens({ issuer, clientId }, grant)
      const { id_token, scope } = grantSchema.parse(granted)

      const metadata = metadataSchema.parse(await requestJson(`${issuer}/.well-known/openid-configuration`))
      const { createRemoteJWKSet, jwtVerify } = await import('jose')
      const keys = createRemoteJWKSet(new URL(metadata.jwks_uri))
      const { payload } = await jwtVerify(id_token, keys, { issuer: metadata.issuer, audience: clientId })
      if (payload.nonce !== nonce) throw new Refusal('ChatGPT answered for another sign-in. Try again.')
      if (!scope.split(' ').includes(PLAN_SCOPE))
        throw new Refusal(
          'ChatGPT did not let Offshoot use your plan. Check that your plan allows it, and agree when asked.',
        )
      const revokeAt = metadata.revocation_endpoint
      await signIns.save<Account>(CHATGPT, { issuer, clientId, revokeAt, tokens: tokensSchema.parse(granted) })
    },
  }
}

/** An access token that will last for a request. */
export async function chatGptToken(signIns: SavedSignIns): Promise<string> {
  const account = await signIns.fresh<Account>(CHATGPT, isExpiring, async (saved) => {
    const grant = { grant_type: 'refresh_token', refresh_token: saved.tokens.refresh_token ?? '' }
    const granted = await requestTokens(saved, grant).catch((error) => {
      throw error instanceof Rejected ? new Refusal(`The ChatGPT sign-in has ended. ${SIGN_IN_AGAIN}`) : error
    })
    return tokensSchema.parse(granted)
  })
  if (!account) throw new Refusal(`You are not signed in to ChatGPT. ${SIGN_IN_AGAIN}`)
  return account.tokens.access_token
}

export async function signOutOfChatGpt(signIns: SavedSignIns): Promise<void> {
  const account = await signIns.read<Account>(CHATGPT)
  await signIns.remove(CHATGPT)
  const token = account?.tokens.refresh_token
  if (!token || !account.revokeAt) return
  const body = new URLSearchParams({ token, token_type_hint: 'refresh_token', client_id: account.clientId })
  await requestJson(account.revokeAt, { method: 'POST', body }).catch(({ message }) => {
    throw new Refusal(`You are signed out here, but ${message}. Disconnect Offshoot in ChatGPT's settings too.`)
  })
}
