import type { ProviderView } from '../../../protocol/api/setup'
import type { ProviderSettings, Settings } from '../../../protocol/settings'
import { isWithheld } from '../secrets/secrets'
import { BUILT_IN_PROVIDERS, type BuiltInProvider, OTHER_KEY_VARIABLES } from './built-in-providers'
import type { StoredKeys } from './stored-keys'

export const VARIABLE = /\{env:([^}]+)\}/g

export interface Provider extends ProviderView {
  builtIn?: BuiltInProvider
  /** Its entry in the config, with the address from the environment if that gives none. */
  own: ProviderSettings
  /** The key, if the config or the environment has it. */
  secret?: string
}

/** Every provider, those of the config first. */
export function listProviders(configured: Settings['providers'], env: NodeJS.ProcessEnv, keys: StoredKeys): Provider[] {
  const entries = new Map(Object.entries(configured))
  return [...new Set([...entries.keys(), ...BUILT_IN_PROVIDERS.keys()])].map((id) => {
    const builtIn = BUILT_IN_PROVIDERS.get(id)
    const own = { models: [], baseUrl: builtIn?.addressFrom?.(env) || undefined, ...entries.get(id) }
    const source = keySource(own.apiKey, builtIn, keys.where(id), env)
    if (builtIn?.cloud && entries.has(id) && !own.apiKey && !own.api) source.key ??= 'cloud'
    const { signIn, cloud } = builtIn ?? {}
    return {
      signIn,
      cloud,
      id,
      name: builtIn?.name ?? id,
      kind: builtIn ? 'built-in' : 'custom',
      builtIn,
      own,
      ...source,
    }
  })
}

/** The config's key, else the stored one, else that of the usual variable. */
function keySource(
  apiKey: string | undefined,
  builtIn: BuiltInProvider | undefined,
  stored: 'file' | 'keychain' | undefined,
  env: NodeJS.ProcessEnv,
): Pick<Provider, 'key' | 'variable' | 'secret'> {
  const read = (name: string) => env[name]?.trim() ?? ''
  if (apiKey) {
    const named = variablesIn(apiKey)
    const unset = named.find((name) => !read(name))
    // The usual variable is no stand-in here: the entry may lead to a server that must not get that key.
    if (unset || isWithheld(apiKey)) return { key: stored ?? null, variable: unset }
    const secret = apiKey.replace(VARIABLE, (_, name) => read(name)).trim()
    return { key: named.length ? 'environment' : 'config', variable: named[0], secret }
  }
  if (!builtIn) return { key: stored ?? 'not-needed' }
  const variable = builtIn.variables.find(read)
  if (variable && !stored) return { key: 'environment', variable, secret: read(variable) }
  return { key: stored ?? null, variable: builtIn.variables[0] }
}

/** The names of all variables that hold a provider's key. */
export function keyVariables(providers: Provider[]): string[] {
  const own = providers.flatMap(({ own, builtIn }) => [...variablesIn(own.apiKey ?? ''), ...(builtIn?.variables ?? [])])
  return [...own, ...OTHER_KEY_VARIABLES]
}

export function missingKey({ name, variable, own, signIn }: Provider): string {
  if (signIn === 'plan')
    return 'You are not signed in to ChatGPT. Sign in in Settings → Models, or with "offshoot login chatgpt".'
  if (isWithheld(own.apiKey ?? ''))
    return `The key for ${name} cannot be read from the broken config.json. Fix that file.`
  const fromVariable = variable ? `Set ${variable}, or enter` : 'Enter'
  return `There is no key for ${name}. ${fromVariable} a key in Settings → Models.`
}

function variablesIn(text: string): string[] {
  return [...text.matchAll(VARIABLE)].flatMap((match) => match[1] ?? [])
}
