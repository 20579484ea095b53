/** Providers keep a prefix for five minutes. */
const LIFETIME_MS = 270_000
/** The others lose no more than this if the first reply is slow to begin. */
const PATIENCE_MS = 5000

/**
 * A provider's cache entry can be read only once the reply that writes it has begun. So of several requests with one cold
 * prefix, one goes first and the others wait for its first token.
 */
export class CacheWarmer {
  private readonly prefixes = new Map<string, Promise<void>>()

  /** Waits for the request that went first, if any. Otherwise this one is it, and must call the result when its reply begins. */
  async enter(prefix: string, signal: AbortSignal): Promise<(() => void) | undefined> {
    const first = this.prefixes.get(prefix)
    const { promise, resolve } = Promise.withResolvers<void>()
    signal.addEventListener('abort', () => resolve(), { once: true })
    if (first) return Promise.race([first, promise]).then(() => undefined)
    this.prefixes.set(prefix, promise)
    setTimeout(resolve, PATIENCE_MS).unref()
    setTimeout(() => this.prefixes.delete(prefix), LIFETIME_MS).unref()
    return resolve
  }
}
