// Lets a workspace tell that a file holds a provider key, without being given the key.
import { createHash } from 'node:crypto'

export interface KeyDigest {
  /** In bytes. */
  length: number
  /** Its lowest byte. Spaces and line ends lie below that, which rules out most of a text unread. */
  lowest: number
  /** A hash that can slide along a file, so that `sha256` is computed only where the key is likely to be. */
  rolling: number
  sha256: string
}

const BASE = 16_777_619

const sha256Of = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex')
const roll = (hash: number, byte: number) => (Math.imul(hash, BASE) + byte) | 0

export function digestKey(key: string): KeyDigest {
  const bytes = Buffer.from(key)
  return { length: bytes.length, lowest: Math.min(...bytes), rolling: bytes.reduce(roll, 0), sha256: sha256Of(bytes) }
}

export function holdsKey(content: Buffer, keys: KeyDigest[]): boolean {
  return keys.some((key) => holds(content, key))
}

/** Searches each stretch that is as long as the key and has no byte below its lowest. */
function holds(content: Buffer, key: KeyDigest): boolean {
  const fits = (index: number) => (content[index] ?? -1) >= key.lowest
  for (let probe = key.length - 1; probe < content.length; probe += key.length) {
    if (!fits(probe)) continue
    let start = probe
    while (fits(start - 1)) start--
    while (fits(probe)) probe++
    if (probe - start >= key.length && isIn(content.subarray(start, probe), key)) return true
  }
  return false
}

function isIn(content: Buffer, { length, rolling, sha256 }: KeyDigest): boolean {
  // What the first byte of the window has been multiplied by.
  let weight = 1
  for (let count = 1; count < length; count++) weight = roll(weight, 0)
  let hash = content.subarray(0, length - 1).reduce(roll, 0)
  for (let start = 0, last = length - 1, size = content.length; last < size; start++, last++) {
    hash = roll(hash, content[last] as number)
    if (hash === rolling && sha256Of(content.subarray(start, last + 1)) === sha256) return true
    hash = (hash - Math.imul(content[start] as number, weight)) | 0
  }
  return false
}
