import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeEach, expect, test, vi } from 'vitest'
import { needs } from '../support/needs'
import { LOCAL, scratch } from './scratch'

// The real one is tested in test/peers, against a Secret Service.
const keychain = vi.hoisted(() => ({ items: new Map(), calls: 0, works: true }))
vi.mock('../../src/engine/config/models/keychain', () => {
  const items = () => {
    keychain.calls++
    if (!keychain.works) throw new Error('locked')
    return keychain.items
  }
  return {
    Keychain: class {
      set = async (account, key) => void items().set(account, key)
      get = async (account) => items().get(account) ?? null
      delete = async (account) => void items().delete(account)
    },
  }
})
beforeEach(() => void Object.assign(keychain, { items: new Map(), calls: 0, works: true }))

const KEY = 'sk-made-up-stored'
const keyOf = async ({ models }, reference = 'anthropic/x') =>
  (await models.access((await models.resolve(reference)).model)).apiKey
const sourceOf = async (setup) => (await setup.endpoints.models({})).providers.find(({ id }) => id === 'anthropic').key

test('a key from Settings goes to the keychain, and beats the variable until it is removed', async () => {
  const { setup, home, open } = scratch({ env: { ANTHROPIC_API_KEY: ' sk-made-up-variable\n' } })
  setup.assertUsable()
  expect([await keyOf(setup), await sourceOf(setup), keychain.calls]).toEqual(['sk-made-up-variable', 'environment', 0])

  await setup.endpoints.setKey({ provider: 'anthropic', key: KEY })
  expect([...keychain.items]).toEqual([[`anthropic (${home})`, KEY]])
  expect(readFileSync(join(home, 'keys.json'), 'utf8')).not.toContain(KEY)
  const restarted = open()
  restarted.assertUsable()
  await expect.poll(() => restarted.redact(KEY)).toBe('[redacted]')
  expect([await keyOf(restarted), await sourceOf(restarted)]).toEqual([KEY, 'keychain'])

  await setup.endpoints.setKey({ provider: 'anthropic', key: null })
  expect(keychain.items.size).toBe(0)
  await expect.poll(() => keyOf(restarted)).toBe('sk-made-up-variable')
})

test('a locked keychain is reported, and tried again', async () => {
  const { setup, open } = scratch()
  await setup.endpoints.setKey({ provider: 'anthropic', key: KEY })
  const restarted = open()
  keychain.works = false
  await expect(keyOf(restarted)).rejects.toThrow(/Unlock it/)
  keychain.works = true
  expect(await keyOf(restarted)).toBe(KEY)
})

test('without a keychain the key goes to a private file, which is kept if damaged', async () => {
  keychain.works = false
  const { setup, home, open } = scratch()
  const file = join(home, 'keys.json')
  await setup.endpoints.setKey({ provider: 'anthropic', key: KEY })
  if (needs.unixFiles) expect(statSync(file).mode & 0o777).toBe(0o600)
  expect([await keyOf(open()), await sourceOf(setup)]).toEqual([KEY, 'file'])
  writeFileSync(file, '{"')
  await expect(setup.endpoints.setKey({ provider: 'openai', key: KEY })).rejects.toThrow(/damaged/)
  expect(readFileSync(file, 'utf8')).toBe('{"')
})

test.each([
  ['nobody', KEY, /no provider "nobody"/],
  ['openai', 'sk-made\nup', /no spaces, line breaks/],
  ['local', KEY, /sets providers.local.apiKey/],
])('refuses a key for %s that could not work', async (provider, key, message) => {
  const { setup } = scratch({ config: { providers: { local: { ...LOCAL, apiKey: 'k' } } } })
  await expect(setup.endpoints.setKey({ provider, key })).rejects.toThrow(message)
})

test('an entry whose variable is unset does not get the usual key instead', async () => {
  const anthropic = { baseUrl: LOCAL.baseUrl, apiKey: '{env:PROXY_KEY}' }
  const { setup } = scratch({ env: { ANTHROPIC_API_KEY: KEY }, config: { providers: { anthropic } } })
  await expect(keyOf(setup)).rejects.toThrow(/PROXY_KEY/)
})

test('keys from every source, past ones too, are redacted and kept from the views', async () => {
  const keyed = (apiKey) => ({ ...LOCAL, apiKey })
  const { setup } = scratch({
    env: { MINE: 'made-up-2', GROQ_API_KEY: 'made-up-2-longer' },
    config: { providers: { a: keyed('made-up-$&'), b: keyed('{env:MINE}'), c: keyed('ollama') } },
  })
  await setup.endpoints.setKey({ provider: 'openai', key: KEY })
  expect(await keyOf(setup, 'b/m')).toBe('made-up-2')
  expect(JSON.stringify([setup.endpoints.settings({}), await setup.endpoints.models({})])).not.toContain('made-up')
  setup.endpoints.setSetting({ path: ['providers', 'a'] })
  expect(setup.redact(`made-up-$& made-up-2 made-up-2-longer ${KEY} ollama`)).toBe(`${'[redacted] '.repeat(4)}ollama`)
})
