// Lets a workspace tell that a file holds a provider key, without being given the key.
import { createHash } from 'node:crypto'

export interface KeyDigest {
  /** In bytes. */
  length: number
  /** A hash that can slide along a file, so that `sha256` is computed only where the key is likely to be. */
  rolling: number
  sha256: string
}

const BASE = 16_777_619

const sha256Of = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex')
const roll = (hash: number, byte: number) => (Math.imul(hash, BASE) + byte) | 0

export function digestKey(key: string): KeyDigest {
  const bytes = Buffer.from(key)
  return { length: bytes.length, rolling: bytes.reduce(roll, 0), sha256: sha256Of(bytes) }
}

export function holdsKey(content: Buffer, keys: KeyDigest[]): boolean {
  return keys.some((key) => holds(content, key))
}

function holds(content: Buffer, { length, rolling, sha256 }: KeyDigest): boolean {
  // What a byte has been multiplied by when it leaves the window.
  let weight = 1
  for (let count = 0; count < length; count++) weight = roll(weight, 0)
  let hash = content.subarray(0, length).reduce(roll, 0)
  for (let end = length; end <= content.length; end++) {
    if (hash === rolling && sha256Of(content.subarray(end - length, end)) === sha256) return true
    hash = (roll(hash, content[end] ?? 0) - Math.imul(content[end - length] ?? 0, weight)) | 0
  }
  return false
}
