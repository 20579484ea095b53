// Keys and sign-ins against GNOME Keyring, a real Secret Service.
import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { accountServer, streamEvents } from '../sign-in/stand-ins'
import { cli, startCli, testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { writeFiles } from '../support/world'
import { lacking, SECRETS, startDesktop } from './desktop'

const PROMPTER = '/usr/libexec/gcr-prompter'
const OLD_KEY = 'sk-made-up-and-replaced'

const problem = lacking('gnome-keyring-daemon', 'secret-tool', 'Xvfb', 'xdotool', PROMPTER)
beforeEach(({ skip }) => skip(Boolean(problem), problem))

/** A person whose provider has no key yet, on a bus that has no Secret Service yet. */
async function scene() {
  const world = await testWorld()
  const { apiKey: key, ...local } = world.server.provider()
  world.writeConfig({ providers: { local } })
  const desktop = await startDesktop(world)
  let daemon: Awaited<ReturnType<typeof desktop.serve>> | undefined
  return {
    world,
    desktop,
    key,
    /** As after a reboot: a new daemon, which has only what is on disk, unlocked by the login password. */
    async logIn() {
      await daemon?.stop()
      daemon = await desktop.startKeyring()
    },
    logOut: () => daemon.stop(),
    lock: () =>
      desktop.send(
        SECRETS,
        '/org/freedesktop/secrets',
        'org.freedesktop.Secret.Service.Lock',
        'array:objpath:/org/freedesktop/secrets/collection/login',
      ),
    async secrets() {
      const items = await desktop.run('secret-tool', 'search', '--all', 'service', 'Offshoot')
      return [...items.matchAll(/^secret = (.*)/gm)].map(([, secret]) => secret)
    },
    filesWith: (text) =>
      readdirSync(world.root, { recursive: true, withFileTypes: true })
        .filter((file) => file.isFile() && readFileSync(join(file.parentPath, file.name)).includes(text))
        .map(({ name }) => name),
  }
}

const setKey = (app, key) => app.call('setKey', { provider: 'local', key })
const placeOfKey = async (app) => (await app.call('models', {})).providers.find(({ id }) => id === 'local').key
/** The model server takes no key but its own. */
const expectToWork = async (world) => expect(await cli(world, ['run', 'Hi'])).toMatchObject({ code: 0, stdout: 'ok\n' })

test('a key is stored, replaced, used after a new login and removed, and is never in a file', async () => {
  const { world, key, logIn, secrets, filesWith } = await scene()
  await logIn()
  const app = await connect(world)
  await setKey(app, OLD_KEY)
  expect([await secrets(), await placeOfKey(app)]).toEqual([[OLD_KEY], 'keychain'])
  await setKey(app, key)
  expect(await secrets()).toEqual([key])

  await logIn()
  await expectToWork(world)
  expect([...filesWith(key), ...filesWith(OLD_KEY)]).toEqual([])

  await setKey(app, null)
  expect(await secrets()).toEqual([])
})

test('a key that version 0.1.0 stored still opens', async () => {
  const { world, key, logIn } = await scene()
  await logIn()
  const attributes = ['service', 'Offshoot', 'username', `local (${world.home})`]
  execFileSync('secret-tool', ['store', '--label=Offshoot', ...attributes], { env: world.env, input: key })
  writeFiles(world.home, { 'keys.json': JSON.stringify({ local: { inKeychainSince: 1 } }) })
  await expectToWork(world)
})

test("a sign-in's tokens are kept and renewed in the keychain, and leave it at sign-out", async () => {
  const { world, logIn, secrets, filesWith } = await scene()
  await logIn()
  const item = { type: 'message', id: 'msg_1', role: 'assistant', content: [{ type: 'output_text', text: 'ok' }] }
  const account = await accountServer({
    '/responses': (_, response) =>
      streamEvents(response, [
        { type: 'response.output_item.added', output_index: 0, item },
        { type: 'response.output_item.done', output_index: 0, item },
        { type: 'response.completed', response: { status: 'completed' } },
      ]),
  })
  onTestFinished(account.close)
  const providers = { 'chatgpt-plan': { baseUrl: account.url, signInUrl: account.url } }
  world.writeConfig({ providers, model: 'chatgpt-plan/gpt-6.2-sol' })

  account.state.lifetime = 0
  const login = startCli(world, ['login', 'chatgpt'])
  await expect.poll(() => login.output.stderr).toMatch(/http\S+\n/)
  await fetch(/http\S+/.exec(login.output.stderr)[0])
  expect(await login.done).toMatchObject({ code: 0 })
  const first = account.state.refresh

  account.state.lifetime = 3600
  await expectToWork(world)
  const { access, refresh } = account.state
  expect(refresh).not.toBe(first)
  expect(account.heard('/responses')[0].headers.authorization).toBe(`Bearer ${access}`)
  expect((await secrets()).map((text) => JSON.parse(text).tokens)).toMatchObject([{ refresh_token: refresh }])
  expect([first, access, refresh].flatMap(filesWith)).toEqual([])

  expect(await cli(world, ['logout', 'chatgpt'])).toMatchObject({ code: 0 })
  expect(await secrets()).toEqual([])
})

test("with no service on the bus a key goes to the private file, and not to the kernel's keyring", async () => {
  const { world, key, logIn, logOut, filesWith } = await scene()
  const app = await connect(world)
  await setKey(app, key)
  expect([await placeOfKey(app), filesWith(key)]).toEqual(['file', ['keys.json']])
  await expectToWork(world)

  await logIn()
  await setKey(app, key)
  expect([await placeOfKey(app), filesWith(key)]).toEqual(['keychain', []])
  await logOut()
  expect((await cli(world, ['run', 'Hi'])).stderr).toContain('could not be read from the keychain')
  await logIn()
  await expectToWork(world)
})

test('a locked keychain loses no key, and keeps none that was replaced meanwhile and then removed', async () => {
  const { world, key, logIn, lock, secrets } = await scene()
  await logIn()
  const app = await connect(world)
  await setKey(app, OLD_KEY)
  await lock()
  expect(await cli(world, ['run', 'Hi'])).toMatchObject({ code: 1, stderr: expect.stringContaining('Unlock it') })

  await setKey(app, key)
  expect(await placeOfKey(app)).toBe('file')
  await expectToWork(world)

  await logIn()
  expect(await secrets()).toEqual([OLD_KEY])
  await setKey(app, null)
  expect(await secrets()).toEqual([])
})

test('a password dialog that nobody answers holds nothing up for good, and one that is answered lets the run go on', async () => {
  const { world, desktop, key, logIn, lock } = await scene()
  await logIn()
  const app = await connect(world)
  await setKey(app, key)
  await lock()
  await desktop.startDisplay()
  world.env.GCR_PERSIST = '1'
  await desktop.serve('org.gnome.keyring.SystemPrompter', PROMPTER)
  const dialogs = () => desktop.windows('--class', 'gcr-prompter')
  const atDialog = async (...input) => desktop.run('xdotool', 'windowfocus', '--sync', ...(await dialogs()), ...input)
  const dismiss = async () => {
    await atDialog('key', 'Escape')
    await expect.poll(dialogs).toEqual([])
  }

  const restarted = await connect(world)
  const stopped = await restarted.start()
  await expect.poll(dialogs).toHaveLength(1)
  await restarted.call('stop', { run: stopped })
  expect((await restarted.settled(stopped)).runs).toMatchObject([{ status: 'cancelled' }])
  await dismiss()

  const interrupted = startCli(world, ['run', 'Hi'])
  await expect.poll(dialogs).toHaveLength(1)
  const { pid } = interrupted.child
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').trim().split(' ')
  interrupted.child.kill('SIGINT')
  expect(await interrupted.done).toMatchObject({ code: 130 })
  await expect.poll(() => children.filter((child) => existsSync(`/proc/${child}/exe`))).toEqual([])
  // GNOME Keyring leaves the dialog up when its client has gone.
  await dismiss()

  const answered = expectToWork(world)
  await expect.poll(dialogs).toHaveLength(1)
  await atDialog('key', ...'password', 'Return')
  await answered

  await lock()
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true })
  onTestFinished(() => vi.useRealTimers())
  const saving = setKey(app, OLD_KEY)
  await expect.poll(dialogs).toHaveLength(1)
  vi.advanceTimersByTime(60_000)
  await saving
  expect(await placeOfKey(app)).toBe('file')
}, 50_000)
