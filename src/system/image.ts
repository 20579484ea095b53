import { Refusal } from '../protocol/errors'
import type { Image } from '../protocol/messages'

/** Providers take 5 MB of base64. An image that they refuse would fail every later request of the run. */
const MAX_IMAGE_BYTES = 3_750_000
const MAX_PIXELS = 8000

/** Matched against the first bytes in hexadecimal. */
const SIGNATURES = {
  'image/png': /^89504e470d0a1a0a.{8}49484452/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
}

/** The image that a file of this size holds, going by its content; undefined if it is none. */
export function imageOf(bytes: Buffer, size: number, shown: string): Image | undefined {
  const start = bytes.toString('hex', 0, 16)
  const [mediaType] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start)) ?? []
  if (!mediaType) return undefined
  if (size > MAX_IMAGE_BYTES) {
    throw new Refusal(`${shown} is an image of over ${MAX_IMAGE_BYTES / 1e6} MB. Make a smaller copy and read that.`)
  }
  // Screenshots of whole pages are the images that pass this while staying small.
  if (mediaType === 'image/png' && Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20)) > MAX_PIXELS) {
    throw new Refusal(`${shown} is over ${MAX_PIXELS} pixels wide or high. Make a smaller copy and read that.`)
  }
  return { mediaType, data: bytes.toString('base64') }
}
