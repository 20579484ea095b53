// OpenRouter's sign-in yields an ordinary API key: https://openrouter.ai/docs/guides/overview/auth/oauth
import { z } from 'zod'
import { type Flow, proofKey, requestJson } from './browser'

export function openRouterFlow(save: (key: string) => Promise<void> | void, site = 'https://openrouter.ai'): Flow {
  return {
    async run({ redirectUri, state, visit }) {
      const { verifier, challenge } = proofKey()
      const query = new URLSearchParams({
        callback_url: `${redirectUri}/${state}`,
        key_label: 'Offshoot',
        ...challenge,
      })
      const code = (await visit(`${site}/auth?${query}`)).get('code')
      const answer = await requestJson(`${site}/api/v1/auth/keys`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ code, code_verifier: verifier, code_challenge_method: 'S256' }),
      })
      await save(z.object({ key: z.string().min(1) }).parse(answer).key)
    },
  }
}
