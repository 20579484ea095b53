// OAuth for a remote server. A run never opens a browser: it uses and renews what is saved, or says that a sign-in is needed.
import {
  type AuthProvider,
  auth,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  OAuthError,
  OAuthErrorCode,
  refreshAuthorization,
  type StoredOAuthClientInformation,
} from '@modelcontextprotocol/client'
import { Refusal } from '../../../../protocol/errors'
import type { ServerSpec } from '../../../config/plugins/server-specs'
import { type Flow, fetchBriefly } from '../../../config/sign-in/browser'
import { isExpiring, type SavedSignIns, type SignIn } from '../../../config/sign-in/saved'
import { digest } from './listing'

interface Saved extends SignIn {
  /** Of the address with its variables filled in. The tokens go to no other. */
  addressDigest: string
  client: StoredOAuthClientInformation
  discovery: OAuthDiscoveryState
}

export class SignInNeeded extends Refusal {}

export class ServerSignIn implements AuthProvider {
  #challenge: ReturnType<typeof extractWWWAuthenticateParams> = {}
  #lastUsed?: string
  readonly #addressDigest: string

  /** `spec` has its variables filled in. `name` is what the sign-in is saved under. */
  constructor(
    private readonly spec: ServerSpec & { url: string },
    private readonly name: string,
    private readonly signIns: SavedSignIns,
    private readonly onNeeded: () => void,
  ) {
    this.#addressDigest = digest(spec.url, 32)
  }

  async token(): Promise<string | undefined> {
    this.#lastUsed = await this.#fresh(isExpiring)
    return this.#lastUsed
  }

  async onUnauthorized({ response }: { response: Response }): Promise<void> {
    this.#challenge = extractWWWAuthenticateParams(response)
    const refused = this.#lastUsed
    const token = await this.#fresh(({ tokens }) => tokens.access_token === refused)
    if (!token || token === refused) throw this.#needed()
  }

  flow(): Flow {
    const { url: serverUrl, oauth: { clientId, callbackPort } = {} } = this.spec
    return {
      port: callbackPort,
      run: async ({ redirectUri, state, visit }) => {
        // The address that people register for Claude Code, so that its entries work here too.
        const redirectUrl = callbackPort ? `http://localhost:${callbackPort}/callback` : redirectUri
        const kept: Partial<Saved> & { verifier?: string; page?: URL } = {
          client: clientId ? { client_id: clientId } : undefined,
        }
        const keep = (part: typeof kept) => void Object.assign(kept, part)
        const provider: OAuthClientProvider = {
          redirectUrl,
          clientMetadata: {
            client_name: 'Offshoot',
            redirect_uris: [redirectUrl],
            grant_types: ['authorization_code', 'refresh_token'],
            response_types: ['code'],
            token_endpoint_auth_method: 'none',
          },
          sdkLogger: {},
          state: () => state,
          clientInformation: () => kept.client,
          saveClientInformation: (client) => keep({ client }),
          tokens: () => undefined,
          saveTokens: (tokens) => keep({ tokens }),
          codeVerifier: () => kept.verifier ?? '',
          saveCodeVerifier: (verifier) => keep({ verifier }),
          discoveryState: () => kept.discovery,
          saveDiscoveryState: (discovery) => keep({ discovery }),
          redirectToAuthorization: (page) => keep({ page }),
        }
        const { scope, resourceMetadataUrl } = this.#challenge
        const options = { serverUrl, scope, resourceMetadataUrl, fetchFn: fetchBriefly }
        await auth(provider, options)
        const { code, iss } = Object.fromEntries(await visit(kept.page ?? ''))
        await auth(provider, { ...options, authorizationCode: code, iss })
        const { client, discovery, tokens } = kept
        if (!client || !discovery || !tokens) throw new Refusal('The server gave no token.')
        await this.signIns.save<Saved>(this.name, { addressDigest: this.#addressDigest, client, discovery, tokens })
      },
    }
  }

  async #fresh(isStale: (saved: Saved) => boolean): Promise<string | undefined> {
    const isOurs = (saved: Saved) => saved.addressDigest === this.#addressDigest
    const canRenew = (saved: Saved) => isOurs(saved) && !!saved.tokens.refresh_token && isStale(saved)
    const saved = await this.signIns.fresh<Saved>(this.name, canRenew, ({ client, discovery, tokens }) =>
      refreshAuthorization(discovery.authorizationServerUrl, {
        metadata: discovery.authorizationServerMetadata,
        clientInformation: client,
        refreshToken: tokens.refresh_token ?? '',
        resource: discovery.resourceMetadata?.resource,
        fetchFn: fetchBriefly,
      }).catch((error) => {
        throw error instanceof OAuthError && error.code !== OAuthErrorCode.ServerError ? this.#needed() : error
      }),
    )
    return saved && isOurs(saved) ? saved.tokens.access_token : undefined
  }

  #needed(): SignInNeeded {
    this.onNeeded()
    return new SignInNeeded(
      `It needs you to sign in: in Settings → MCP servers, or with "offshoot login ${this.spec.name}".`,
    )
  }
}
