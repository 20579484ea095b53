import { follow as followClient, type IsStale } from '../../protocol/follow'
import { engine } from './client'

export type { IsStale }

/** The protocol's `follow`, on the window's engine. */
export function follow(read: () => Promise<void>, isStale: IsStale, throttleMs?: number): () => void {
  return followClient(engine, read, isStale, throttleMs)
}
