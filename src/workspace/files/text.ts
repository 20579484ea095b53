import { isUtf8 } from 'node:buffer'
import { Refusal } from '../../protocol/errors'

/** How a file holds its text. Decoding and encoding again gives the very same bytes. */
export interface Encoding {
  /** `latin1` stands for every encoding that is not Unicode: it keeps any byte as it is. */
  name: 'utf-8' | 'utf-16le' | 'utf-16be' | 'latin1'
  bom: Buffer
}

export const PLAIN_UTF8: Encoding = { name: 'utf-8', bom: Buffer.alloc(0) }

const MARKED: Encoding[] = [
  { name: 'utf-8', bom: Buffer.of(0xef, 0xbb, 0xbf) },
  { name: 'utf-16le', bom: Buffer.of(0xff, 0xfe) },
  { name: 'utf-16be', bom: Buffer.of(0xfe, 0xff) },
]
const SNIFFED_CHARS = 8000

/** Null for a binary file. */
export function decode(bytes: Buffer): { text: string; encoding: Encoding } | null {
  let encoding = MARKED.find(({ bom }) => bom.equals(bytes.subarray(0, bom.length))) ?? PLAIN_UTF8
  const body = bytes.subarray(encoding.bom.length)
  if (encoding.name !== 'utf-8' && body.length % 2 === 1) return null
  if (encoding.name === 'utf-8' && !isUtf8(body)) encoding = { ...encoding, name: 'latin1' }
  const { name } = encoding
  const text = name === 'utf-16be' ? Buffer.from(body).swap16().toString('utf16le') : body.toString(name)
  return text.slice(0, SNIFFED_CHARS).includes('\0') ? null : { text, encoding }
}

export function encode(text: string, { name, bom }: Encoding): Buffer {
  const foreign = name === 'latin1' && /[\u{100}-\u{10ffff}]/u.exec(text)
  if (foreign) {
    throw new Refusal(
      `The file is not in UTF-8 and cannot hold "${foreign[0]}". Use an escape sequence, or convert the file first (iconv).`,
    )
  }
  return Buffer.concat([bom, name === 'utf-16be' ? Buffer.from(text, 'utf16le').swap16() : Buffer.from(text, name)])
}
