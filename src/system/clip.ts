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
