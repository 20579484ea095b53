const isContinuation = (byte = 0) => (byte & 0xc0) === 0x80

/** As much of the start as fits into `bytes` of UTF-8, in whole characters. */
export function firstBytes(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text
  const buffer = Buffer.from(text.slice(0, bytes + 1))
  let end = bytes
  while (isContinuation(buffer[end])) end--
  return buffer.toString('utf8', 0, end)
}

/** As much of the end as fits into `bytes` of UTF-8, in whole characters. */
export function lastBytes(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text
  const buffer = Buffer.from(text.slice(-bytes - 1))
  let start = buffer.length - bytes
  while (isContinuation(buffer[start])) start++
  return buffer.toString('utf8', start)
}
