/** The longest start of `text` that fits in `bytes` of UTF-8. */
export function head(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, bytes))).read)
}

/** Fits `text` in `bytes` by cutting out its middle. */
export function clip(text: string, bytes: number): string {
  const whole = Buffer.from(text)
  if (whole.length <= bytes) return text
  const marker = `\n[… cut to fit: the whole is ${whole.length} bytes …]\n`
  const room = Math.max(0, bytes - Buffer.byteLength(marker))
  let tailStart = whole.length - Math.floor(room / 3)
  const isContinuationByte = (index: number) => ((whole[index] ?? 0) & 0xc0) === 0x80
  while (isContinuationByte(tailStart)) tailStart++
  return head(text, Math.floor((room * 2) / 3)) + marker + whole.toString('utf8', tailStart)
}
