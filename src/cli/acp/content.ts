import { fileURLToPath } from 'node:url'
import type { ContentBlock, ToolCall as EditorCall, ToolCallContent, ToolKind } from '@agentclientprotocol/sdk'
import { Refusal } from '../../protocol/errors'
import type { Image } from '../../protocol/messages'

const KINDS: Record<string, ToolKind> = {
  read: 'read',
  ls: 'read',
  find: 'search',
  grep: 'search',
  history: 'search',
  write: 'edit',
  edit: 'edit',
  bash: 'execute',
  fetch: 'fetch',
  network: 'fetch',
}

export function kindOf(tool: string): EditorCall['kind'] {
  return KINDS[tool] ?? 'other'
}

export function textContent(text: string): ToolCallContent {
  return { type: 'content', content: { type: 'text', text } }
}

/** The protocol wants the text before and after. A unified diff has both, for the parts that changed. */
export function diffContent(path: string, diff: string): ToolCallContent {
  const [first = '', ...lines] = diff.split('\n').filter((line) => !line.startsWith('\\'))
  const side = (without: string) =>
    lines
      .flatMap((line) => (line.startsWith(without) ? [] : `${line.startsWith('@@') ? '…' : line.slice(1)}\n`))
      .join('')
  return { type: 'diff', path, oldText: first.startsWith('@@ -0,0 ') ? null : side('+'), newText: side('-') }
}

/** An editor's prompt as one message. A mention stays in its place in the sentence, and what it attaches follows. */
export function toMessage(prompt: ContentBlock[]): { text: string; images: Image[] } {
  const words: string[] = []
  const attached: string[] = []
  const images: Image[] = []
  for (const block of prompt) {
    if (block.type === 'text') words.push(block.text)
    else if (block.type === 'image') images.push({ mediaType: block.mimeType, data: block.data })
    else if (block.type === 'resource_link') words.push(placeOf(block.uri))
    else if (block.type === 'resource') {
      const { resource } = block
      const place = placeOf(resource.uri)
      words.push(place)
      if ('text' in resource) attached.push(`<context from=${JSON.stringify(place)}>\n${resource.text}\n</context>`)
      else if (resource.mimeType?.startsWith('image/'))
        images.push({ mediaType: resource.mimeType, data: resource.blob })
    } else throw new Refusal(`Offshoot cannot take ${block.type}. Send text or images.`)
  }
  const sentence = words.reduce(
    (text, word) => (/\S$/.test(text) && /^\S/.test(word) ? `${text} ${word}` : text + word),
    '',
  )
  return { text: [sentence, ...attached].join('\n\n') || (images.length ? 'See the image.' : ''), images }
}

function placeOf(uri: string): string {
  const url = URL.parse(uri)
  return url?.protocol === 'file:' && !url.host ? fileURLToPath(url) + url.hash : uri
}
