import { join } from 'node:path'
import type { WatchedFiles } from '../../../system/watched-files'
import type { StoredKeys } from '../models/stored-keys'

/** A token is renewed this long before it ends, so that no request starts with one that is about to. */
const MARGIN_MS = 120_000

/** Only fields with the names that OAuth gives to tokens and secrets are redacted. */
export interface SignIn {
  tokens: { access_token: string; refresh_token?: string; expires_in?: number }
  savedAt?: number
}

export function isExpiring({ tokens: { expires_in }, savedAt = 0 }: SignIn): boolean {
  if (expires_in === undefined) return false
  const life = expires_in * 1000
  return Date.now() > savedAt + life - Math.min(MARGIN_MS, life / 2)
}

/** Sign-ins are kept as JSON where keys are. */
export class SavedSignIns {
  constructor(
    private readonly keys: StoredKeys,
    private readonly files: WatchedFiles,
    private readonly home: string,
  ) {}

  has(name: string): boolean {
    return this.keys.where(name) !== undefined
  }

  async read<T extends SignIn>(name: string): Promise<T | undefined> {
    const text = await this.keys.get(name)
    return text?.startsWith('{') ? JSON.parse(text) : undefined
  }

  save<T extends SignIn>(name: string, signIn: T): Promise<void> {
    return this.#alone(() => this.#write(name, signIn))
  }

  remove(name: string): Promise<void> {
    return this.#alone(() => this.keys.remove(name))
  }

  /**
   * The sign-in, renewed first if it is stale. A refresh token may work only once, and using it again can end the sign-in.
   * So all runs and processes take turns, and each looks whether the one before has done the work.
   */
  async fresh<T extends SignIn>(
    name: string,
    isStale: (saved: T) => boolean,
    renew: (saved: T) => Promise<T['tokens']>,
  ): Promise<T | undefined> {
    const known = await this.read<T>(name)
    if (!known || !isStale(known)) return known
    return this.#alone(async () => {
      const saved = await this.read<T>(name)
      if (!saved || !isStale(saved)) return saved
      const tokens = await renew(saved)
      const renewed = {
        ...saved,
        tokens: { ...tokens, refresh_token: tokens.refresh_token ?? saved.tokens.refresh_token },
      }
      await this.#write(name, renewed)
      return renewed
    })
  }

  #write(name: string, signIn: SignIn): Promise<void> {
    return this.keys.set(name, JSON.stringify({ ...signIn, savedAt: Date.now() }))
  }

  async #alone<T>(work: () => Promise<T>): Promise<T> {
    const { withFileLock } = await import('../../../system/file-lock')
    return withFileLock(join(this.home, 'sign-in.lock'), () => {
      this.files.refresh()
      return work()
    })
  }
}
