import { setTimeout as delay } from 'node:timers/promises'
import type { Generate } from '../../protocol/host'
import type { Block } from '../../protocol/messages'
import { leadMove } from './lead'
import { readerMove } from './reader'
import { scene } from './scene'

/** Text comes in a few pieces, slowly enough to be watched. */
const PIECES = 8
const PIECE_MS = 40

const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }

/** The scripted model. Only its choices are scripted: every call that it makes is carried out like any model's. */
export const generate: Generate = async ({ messages }, signal, onDelta) => {
  const now = scene(messages)
  const { text = '', calls = [] } = now.assignment === undefined ? leadMove(now) : readerMove(now, now.assignment)
  const words = text.split(/(?<=\s)/)
  const size = Math.ceil(words.length / PIECES)
  try {
    for (let start = 0; start < words.length; start += size) {
      await delay(PIECE_MS, undefined, { signal })
      onDelta({ text: words.slice(start, start + size).join('') })
    }
  } catch {
    return { blocks: [], stop: 'interrupted', usage, failure: { kind: 'aborted', message: 'Stopped.' } }
  }
  const blocks: Block[] = calls.map((call, index) => ({
    type: 'call',
    id: `tour_${messages.length}_${index}`,
    ...call,
  }))
  return { blocks: text ? [{ type: 'text', text }, ...blocks] : blocks, stop: 'end', usage }
}
