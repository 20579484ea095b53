import { spawn } from 'node:child_process'

/** Time enough for the person to unlock the keychain. */
const TIMEOUT_MS = 60_000

/** Linux's other store, the kernel's, forgets everything at a reboot, and the library would silently fall back on it. */
const HELPER = `
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'))
process.on('message', async ({ library, account, method, secret }) => {
  try {
    const { AsyncEntry } = await import(library)
    const entry = new AsyncEntry('Offshoot', account, { linux: { store: 'secret-service' } })
    process.send({ value: await entry[method](secret) })
  } catch (error) {
    process.send({ error: error.message })
  }
})`

/**
 * The system's keychain. A call to a locked one waits for its password dialog, which may be on a screen that nobody sees. The
 * library cannot cancel such a call, and a process cannot even exit during one. So each is made in a process that can be killed.
 */
export class Keychain {
  constructor(private readonly env: NodeJS.ProcessEnv) {}

  get(account: string): Promise<string | null> {
    return this.call('getPassword', account)
  }

  async set(account: string, secret: string): Promise<void> {
    await this.call('setPassword', account, secret)
  }

  async delete(account: string): Promise<void> {
    await this.call('deleteCredential', account)
  }

  private async call<T>(method: string, account: string, secret?: string): Promise<T> {
    const library = import.meta.resolve('@napi-rs/keyring')
    const helper = spawn(process.execPath, ['-e', HELPER], {
      env: { ...this.env, NODE_OPTIONS: undefined, ELECTRON_RUN_AS_NODE: '1' },
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      windowsHide: true,
    })
    let timer: NodeJS.Timeout | undefined
    try {
      return await new Promise<T>((resolve, reject) => {
        timer = setTimeout(() => reject(new Error('it was not unlocked within a minute')), TIMEOUT_MS)
        helper.on('error', reject).on('disconnect', () => reject(new Error('it gave no answer')))
        helper.on('message', ({ value, error }: { value: T; error?: string }) =>
          error === undefined ? resolve(value) : reject(new Error(error)),
        )
        helper.send({ library, account, method, secret })
      })
    } finally {
      clearTimeout(timer)
      helper.kill('SIGKILL')
    }
  }
}
