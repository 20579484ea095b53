import { createHash } from 'node:crypto'
import { expect, test } from 'vitest'
import { digestKey, holdsKey } from '../../src/system/key-digests'

test('a digest finds its key in exactly the contents that hold it', () => {
  const text = (seed, length) =>
    [...createHash('sha512').update(seed).digest().subarray(0, length)].map((byte) => ' aaé'[byte % 4]).join('')
  const outcomes = new Set()
  for (let seed = 0; seed < 2000; seed++) {
    const [key, content] = [text(`key ${seed}`, 1 + (seed % 7)), text(`content ${seed}`, seed % 23)]
    expect(holdsKey(Buffer.from(content), [digestKey(key)]), `${key} in ${content}`).toBe(content.includes(key))
    outcomes.add(content.includes(key))
  }
  expect(outcomes.size).toBe(2)
})
