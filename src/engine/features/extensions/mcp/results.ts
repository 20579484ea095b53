import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client'
import { messageOf } from '../../../../protocol/errors'
import type { Image, ToolResult } from '../../../../protocol/messages'
import { imageOf } from '../../../../system/image'

const MAX_IMAGES = 8

/** What a model can take of a server's answer. Whatever it cannot is named. */
export function toResult({ content, structuredContent, isError }: CallToolResult): ToolResult {
  const parts = content.map(readBlock)
  const texts = parts.filter((part) => typeof part === 'string')
  const images = parts.filter((part) => typeof part !== 'string')
  if (images.length > MAX_IMAGES) texts.push(`[Only the first ${MAX_IMAGES} of ${images.length} images are shown.]`)
  const structured = JSON.stringify(structuredContent)
  // Most servers send the same as text too.
  if (structured && !texts.some((text) => compact(text) === structured)) texts.push(structured)
  return {
    text: texts.join('\n').toWellFormed() || (images.length ? '[See the image.]' : '[The tool returned nothing.]'),
    ...(images.length > 0 && { images: images.slice(0, MAX_IMAGES) }),
    ...(isError && { isError }),
  }
}

function readBlock(block: ContentBlock): string | Image {
  switch (block.type) {
    case 'text':
      return block.text
    case 'image':
    case 'audio':
      return readBinary(block.data, block.mimeType)
    case 'resource_link':
      return `[Link: ${[block.uri, block.name, block.description].filter(Boolean).join(' · ')}]`
    case 'resource': {
      const { resource } = block
      return 'text' in resource ? `[${resource.uri}]\n${resource.text}` : readBinary(resource.blob, resource.uri)
    }
  }
}

/** Goes by the bytes and not by the label: an image that a provider refuses would fail every later request. */
function readBinary(base64: string, label: string): string | Image {
  const bytes = Buffer.from(base64, 'base64')
  try {
    return (
      imageOf(bytes, bytes.length, 'This') ?? `[Left out: ${bytes.length} bytes of ${label}, which cannot be shown.]`
    )
  } catch (error) {
    return `[An image was left out. ${messageOf(error)}]`
  }
}

function compact(text: string): string {
  try {
    return JSON.stringify(JSON.parse(text))
  } catch {
    return text
  }
}
