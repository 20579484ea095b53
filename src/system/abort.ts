/** Stops waiting when the signal aborts, or `graceMs` after that. The work itself may be shared, and goes on. */
export function orAbort<T>(work: Promise<T>, signal: AbortSignal | undefined, graceMs = 0): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = () => reject(signal?.reason)
    const abort = () => (graceMs ? setTimeout(giveUp, graceMs).unref() : giveUp())
    if (signal?.aborted) abort()
    signal?.addEventListener('abort', abort, { once: true })
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort))
  })
}
