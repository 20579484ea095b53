import type { Served } from '../../../protocol/api/endpoint'
import type { Account, signInsApi } from '../../../protocol/api/sign-ins'
import { Refusal } from '../../../protocol/errors'
import { CHATGPT } from '../../../protocol/models'
import type { Flow } from '../../config/sign-in/browser'
import type { Core } from '../core'
import { storedProject } from './projects'

const chatGpt = () => import('../../config/sign-in/chatgpt')

export function serveSignIns({ config, extensions }: Pick<Core, 'config' | 'extensions'>): Served<typeof signInsApi> {
  const attempts = new Map<string, { done: Promise<void>; cancel: AbortController }>()

  const serverOf = ({ name, project }: Account) => extensions.servers.named(name, storedProject(project))

  async function flowOf(account: Account): Promise<Flow> {
    const { kind, name } = account
    if (kind === 'server') return serverOf(account).signIn()
    const site = config.settings().providers[name]?.signInUrl?.replace(/\/+$/, '')
    if (name === CHATGPT) return (await chatGpt()).chatGptFlow(config.signIns, config.home, site)
    if (name !== 'openrouter') throw new Refusal(`${name} has no sign-in. Enter a key in Settings → Models.`)
    const { openRouterFlow } = await import('../../config/sign-in/openrouter')
    return openRouterFlow((key) => config.endpoints.setKey({ provider: name, key }), site)
  }

  return {
    async beginSignIn(account) {
      const [{ signInBy }, flow] = await Promise.all([import('../../config/sign-in/browser'), flowOf(account)])
      const cancel = new AbortController()
      const shown = Promise.withResolvers<string>()
      const done = signInBy(flow, shown.resolve, AbortSignal.any([cancel.signal, extensions.signal]))
      done.catch(shown.reject)
      const url = await shown.promise
      attempts.set(url, { done, cancel })
      return { url }
    },
    async awaitSignIn({ url }) {
      const attempt = attempts.get(url)
      if (!attempt) throw new Refusal('That sign-in is over. Start another.')
      await attempt.done.finally(() => attempts.delete(url))
    },
    cancelSignIn: ({ url }) => attempts.get(url)?.cancel.abort(),
    async signOut(account) {
      if (account.kind === 'server') return serverOf(account).signOut()
      if (account.name === CHATGPT) return (await chatGpt()).signOutOfChatGpt(config.signIns)
      return config.endpoints.setKey({ provider: account.name, key: null })
    },
  }
}
