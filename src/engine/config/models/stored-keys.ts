import { join } from 'node:path'
import { z } from 'zod'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { WatchedFiles } from '../../../system/watched-files'
import { RecordFile } from '../../../system/watched-files'
import type { Keychain } from './keychain'

const entrySchema = z.union([
  // `olderInKeychain`: this key came while the keychain was locked, so the one that it replaces has yet to be deleted.
  z.object({ key: z.string(), olderInKeychain: z.boolean().optional() }),
  // The time tells other processes that a key in the keychain has changed.
  z.object({ inKeychainSince: z.number() }),
])
type Entry = z.infer<typeof entrySchema>

/** A sign-in is stored as JSON, and each of its tokens is a key by itself. */
function secretsIn(stored: string): string[] {
  const tokens = [...stored.matchAll(/"(?:access_token|refresh_token|id_token|client_secret)":("(?:[^"\\]|\\.)*")/g)]
  return tokens.length ? tokens.map(([, quoted = '']) => JSON.parse(quoted)) : [stored]
}

/** Keys entered in Settings, and sign-ins. `keys.json` records where each is, so that the keychain is only opened for one that it has. */
export class StoredKeys {
  private readonly record: RecordFile<Entry>
  private readonly reads = new WeakMap<Entry, Promise<string | null>>()
  private readonly fromKeychain = new Set<string>()

  constructor(
    files: WatchedFiles,
    private readonly home: string,
    private readonly keychain: Keychain,
    private readonly onRead: () => void,
  ) {
    this.record = new RecordFile(files, join(home, 'keys.json'), entrySchema)
  }

  where(provider: string): 'file' | 'keychain' | undefined {
    const entry = this.record.entries.get(provider)
    return entry && ('key' in entry ? 'file' : 'keychain')
  }

  /** Those in the file, and those that have been read from the keychain. */
  known(): string[] {
    const inFile = [...this.record.entries.values()].flatMap((entry) => ('key' in entry ? [entry.key] : []))
    return [...inFile, ...this.fromKeychain].flatMap(secretsIn)
  }

  /** Starts reading the keychain's keys, so that they become known. */
  readAll(): void {
    for (const provider of this.record.entries.keys()) this.get(provider).catch(() => {})
  }

  async get(provider: string): Promise<string | null> {
    const entry = this.record.entries.get(provider)
    if (!entry || 'key' in entry) return entry?.key ?? null
    const read = this.reads.get(entry) ?? this.readKeychain(provider)
    this.reads.set(entry, read)
    try {
      return await read
    } catch (error) {
      this.reads.delete(entry)
      throw new Refusal(
        `The key for ${provider} could not be read from the keychain (${messageOf(error)}). Unlock it, or enter the key again in Settings.`,
      )
    }
  }

  async set(provider: string, key: string): Promise<void> {
    let entry: Entry = { key, ...(this.hasItem(provider) && { olderInKeychain: true }) }
    try {
      await this.keychain.set(this.account(provider), key)
      this.fromKeychain.add(key)
      entry = { inKeychainSince: Date.now() }
    } catch {
      // There is no keychain, or it stayed locked. A renewed token cannot be had again, so it is kept.
      // Settings shows that the key is in a file.
    }
    this.record.set(provider, entry)
  }

  async remove(provider: string): Promise<void> {
    const hadItem = this.hasItem(provider)
    this.record.set(provider, undefined)
    if (!hadItem) return
    try {
      await this.keychain.delete(this.account(provider))
    } catch (error) {
      throw new Refusal(
        `The key is no longer used, but is still in the keychain (${messageOf(error)}). Delete it there.`,
      )
    }
  }

  private async readKeychain(provider: string): Promise<string | null> {
    const key = await this.keychain.get(this.account(provider))
    if (key) this.fromKeychain.add(key)
    this.onRead()
    return key
  }

  private hasItem(provider: string): boolean {
    const entry = this.record.entries.get(provider)
    return entry !== undefined && (!('key' in entry) || entry.olderInKeychain === true)
  }

  private account(provider: string): string {
    return `${provider} (${this.home})`
  }
}
