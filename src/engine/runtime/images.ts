// Every image is decoded before it is stored, and scaled to what all providers take.
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'
import { Refusal } from '../../protocol/errors'
import type { Image, ToolResult } from '../../protocol/messages'
import { mediaTypeOf } from '../../system/image'
import { KeyedLock } from '../../system/keyed-lock'

/** Anthropic's limits: 5 MB of base64, and this many pixels a side once a request has more than 20 images. */
const LIMITS = { maxBytes: 3_750_000, maxPixels: 2000 }
const BROKEN = 'is damaged, incomplete or too large to decode'

/**
 * Posts null if the image can stay as it is, else a smaller one. It has a thread of its own, because a photo takes
 * seconds, and the library neither gives memory back nor recovers from a bad file.
 */
const SCALE = `
const { parentPort, workerData: { library, bytes, isPhoto, maxBytes, maxPixels } } = require('node:worker_threads')
const { PhotonImage, resize, SamplingFilter } = require(library)
let image = PhotonImage.new_from_byteslice(bytes)
const size = [image.get_width(), image.get_height()]
const scale = maxPixels / Math.max(...size)
let smaller = null
if (scale < 1) image = resize(image, ...size.map((side) => Math.max(1, Math.round(side * scale))), SamplingFilter.Triangle)
if (scale < 1 || bytes.length > maxBytes) {
  if (!isPhoto) smaller = image.get_bytes()
  for (const quality of [85, 50]) if (!smaller || smaller.length > maxBytes) smaller = image.get_bytes_jpeg(quality)
}
parentPort.postMessage(smaller)
`

/** One at a time, since each can take hundreds of megabytes. */
const decoding = new KeyedLock()

async function scaled(bytes: Buffer, isPhoto: boolean): Promise<Buffer | undefined> {
  const library = createRequire(import.meta.url).resolve('@silvia-odwyer/photon-node')
  const worker = new Worker(SCALE, { eval: true, execArgv: [], workerData: { library, bytes, isPhoto, ...LIMITS } })
  const [smaller] = await once(worker, 'message').catch(() => [])
  return smaller === null ? bytes : smaller && Buffer.from(smaller)
}

/** The decoder fills in what a cut JPEG lacks. A whole one has an end mark after its headers, which may hold a thumbnail. */
function isCutJpeg(bytes: Buffer): boolean {
  let at = 2
  while (at + 4 <= bytes.length && bytes[at] === 0xff && bytes[at + 1] !== 0xda)
    at += bytes[at + 1] === 0xff ? 1 : 2 + bytes.readUInt16BE(at + 2)
  return !bytes.includes('ffd9', at, 'hex')
}

/** The library drops a photo's Exif segment, which says which way is up. */
function withExifOf(original: Buffer, smaller: Buffer): Buffer {
  const at = original.indexOf('Exif\0\0') - 4
  if (at < 0 || original.readUInt16BE(at) !== 0xffe1) return smaller
  const exif = original.subarray(at, at + 2 + original.readUInt16BE(at + 2))
  return Buffer.concat([smaller.subarray(0, 2), exif, smaller.subarray(2)])
}

/** Undefined if it is no sound image. Its type is that of its bytes, whatever it was called. */
async function fitImage({ data }: Image): Promise<Image | undefined> {
  const bytes = Buffer.from(data, 'base64')
  const isPhoto = mediaTypeOf(bytes) === 'image/jpeg'
  if (!mediaTypeOf(bytes) || (isPhoto && isCutJpeg(bytes))) return undefined
  const fitted = await decoding.run('', () => scaled(bytes, isPhoto))
  const mediaType = fitted && mediaTypeOf(fitted)
  if (!mediaType) return undefined
  return { mediaType, data: (isPhoto && fitted !== bytes ? withExifOf(bytes, fitted) : fitted).toString('base64') }
}

/** The person's images. A bad one refuses the message, so that they still have it. */
export async function fitAttachments(images: Image[]): Promise<Image[]> {
  return (await Promise.all(images.map(fitImage))).map((image, index) => {
    if (!image) throw new Refusal(`Image ${index + 1} ${BROKEN}. Remove it, or attach another copy.`)
    return image
  })
}

export async function fitResultImages(result: ToolResult): Promise<ToolResult> {
  if (!result.images?.length) return result
  const images = (await Promise.all(result.images.map(fitImage))).filter((image) => image !== undefined)
  if (images.length === result.images.length) return { ...result, images }
  return { ...result, images, text: `${result.text}\n\n[An image was left out: it ${BROKEN}.]` }
}
