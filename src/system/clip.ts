import { plural } from '../protocol/text'

const isContinuation = (byte = 0) => (byte & 0xc0) === 0x80

/** As much of the start as fits into `bytes` of UTF-8, in whole characters. */
export function firstBytes(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, bytes))).read)
}

/** As much of the end as fits into `bytes` of UTF-8, in whole characters. */
export function lastBytes(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text
  const buffer = Buffer.from(text.slice(-bytes - 1))
  let start = buffer.length - bytes
  while (isContinuation(buffer[start])) start++
  return buffer.toString('utf8', start)
}

/** Fits `text` in `bytes` by cutting out its middle. */
export function clip(text: string, bytes: number): string {
  const size = Buffer.byteLength(text)
  if (size <= bytes) return text
  const marker = `\n[… cut to fit: the whole is ${size} bytes …]\n`
  const room = Math.max(0, bytes - Buffer.byteLength(marker))
  return firstBytes(text, Math.floor((room * 2) / 3)) + marker + lastBytes(text, Math.floor(room / 3))
}

/** Stands where a workspace, which knows no secrets, has dropped a part of endless output. */
export const gapMark = (bytes: number) => `\n[… ${plural(bytes, 'byte')} were not kept …]\n`
const GAP = /\n\[… ([\d,]+) bytes? were not kept …]\n/
/** Well over the longest secret that is known by its shape, a private key, even once marks have made the text longer. */
const GAP_MARGIN_BYTES = 64_000

/**
 * For text that has been redacted. A secret that a gap split could not be recognised, so the text on both sides of the gap
 * goes too. The new edges are safe, since a secret that lay across one was whole when it was looked for.
 */
export function widenGaps(redacted: string): string {
  const parts = redacted.split(GAP)
  let text = parts[0] ?? ''
  for (let at = 1; at < parts.length; at += 2) {
    const [before, after = ''] = [text, parts[at + 1]]
    const head = firstBytes(before, Buffer.byteLength(before) - GAP_MARGIN_BYTES)
    const tail = after.slice(firstBytes(after, GAP_MARGIN_BYTES).length)
    const dropped = Buffer.byteLength(before + after) - Buffer.byteLength(head + tail)
    // Worded otherwise, so that a saved output loses no more when a command prints it.
    text = `${head}\n[… ${plural(Number(parts[at]?.replaceAll(',', '')) + dropped, 'byte')} are missing here …]\n${tail}`
  }
  return text
}
