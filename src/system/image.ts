import { Refusal } from '../protocol/errors'
import type { Image } from '../protocol/messages'

const MAX_FILE_BYTES = 10_000_000

/** Matched against the first bytes in hexadecimal. */
const SIGNATURES = {
  'image/png': /^89504e470d0a1a0a.{8}49484452/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
}

export function mediaTypeOf(bytes: Buffer): string | undefined {
  const start = bytes.toString('hex', 0, 16)
  return Object.entries(SIGNATURES).find(([, signature]) => signature.test(start))?.[0]
}

/** The image that a file of this size holds, going by its start; undefined if it is none. The engine checks the rest. */
export function imageOf(bytes: Buffer, size: number, shown: string): Image | undefined {
  const mediaType = mediaTypeOf(bytes)
  if (!mediaType) return undefined
  if (size > MAX_FILE_BYTES) {
    throw new Refusal(`${shown} is an image of over ${MAX_FILE_BYTES / 1e6} MB. Make a smaller copy and read that.`)
  }
  return { mediaType, data: bytes.toString('base64') }
}
