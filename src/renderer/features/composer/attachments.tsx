import { FileText, X } from 'lucide-react'
import { type RefObject, useEffect, useEffectEvent, useState } from 'react'
import { api } from '../../../protocol/api'
import { plural } from '../../../protocol/text'
import type { Attachment } from '../../state/drafts'
import { IconButton } from '../../ui/button'
import { imageUrl } from '../../ui/images'

export const MAX_ATTACHMENTS = 20
const MAX_IMAGE_BYTES = 5_000_000
const MAX_TEXT_BYTES = 200_000
const mediaTypes = api.send.input.shape.images.unwrap().element.shape.mediaType

/** Rejects, naming the file, if a model could not take it. */
export async function readAttachment(file: File): Promise<Attachment> {
  const { name, size } = file
  const mediaType = mediaTypes.safeParse(file.type).data
  if (mediaType && size > MAX_IMAGE_BYTES) throw new Error(`${name} is larger than 5 MB. Attach a smaller image.`)
  if (!mediaType && size > MAX_TEXT_BYTES)
    throw new Error(`${name} is larger than 200 KB. Name it with @ or by its path, and the agent reads what it needs.`)
  const bytes = await file.bytes().catch(() => {
    throw new Error(`${name} could not be read. If it is a folder, type its path instead.`)
  })
  if (mediaType) return { mediaType, data: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join('')) }
  const text = new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes)
  if (text.includes('\0') || file.type === 'application/pdf')
    throw new Error(`${name} is neither text nor a PNG, JPEG, GIF or WebP image. Type its path instead.`)
  return { name, text }
}

export function Attachments({ all, onChange }: { all: Attachment[]; onChange: (all: Attachment[]) => void }) {
  if (all.length === 0) return null
  return (
    <ul aria-label="Attachments" className="flex gap-3 overflow-x-auto px-3 pt-3">
      {all.map((each, index) => (
        <li key={index} className="relative shrink-0">
          {'name' in each ? (
            <div className="flex h-14 max-w-52 items-center gap-2 rounded-md border px-3 text-sm">
              <FileText size={18} strokeWidth={1.5} aria-hidden className="shrink-0 text-muted" />
              <div className="min-w-0">
                <p className="truncate font-medium">{each.name}</p>
                <p className="text-muted text-xs">{plural(each.text.trimEnd().split('\n').length, 'line')}</p>
              </div>
            </div>
          ) : (
            <img
              src={imageUrl(each)}
              alt={`Attachment ${index + 1}`}
              className="size-14 rounded-md border object-cover"
            />
          )}
          <IconButton
            icon={X}
            label={`Remove ${'name' in each ? each.name : `attachment ${index + 1}`}`}
            className="absolute -top-2 -right-2 size-5! rounded-full! border border-line! bg-card"
            onClick={() => onChange(all.toSpliced(index, 1))}
          />
        </li>
      ))}
    </ul>
  )
}

/**
 * Takes the files that are dropped anywhere on the pane that holds `element`, or on the dialog that does.
 * Returns whether files are being dragged over it.
 */
export function useFileDrop(element: RefObject<HTMLElement | null>, onDrop: (files: File[]) => void): boolean {
  const [over, setOver] = useState(false)

  const follow = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes('Files')) return
    event.preventDefault()
    setOver(event.type === 'dragover')
    if (event.type === 'drop') onDrop([...event.dataTransfer.files])
  })

  useEffect(() => {
    const pane = element.current?.closest<HTMLElement>('[data-panel], [role=dialog]')
    const listening = new AbortController()
    for (const type of ['dragover', 'dragleave', 'drop'] as const)
      pane?.addEventListener(type, (event) => follow(event), { signal: listening.signal })
    return () => listening.abort()
  }, [element])

  return over
}
