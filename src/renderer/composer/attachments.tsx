import { X } from 'lucide-react'
import { api } from '../../protocol/api'
import { imageUrl } from '../transcript/images'
import { IconButton } from '../ui/button'
import type { Attachment } from './use-draft'

const MAX_BYTES = 5_000_000
const mediaTypes = api.send.input.shape.images.unwrap().element.shape.mediaType

/** Rejects, naming the file, if a model could not take it. */
export async function readAttachment(file: File): Promise<Attachment> {
  const mediaType = mediaTypes.safeParse(file.type).data
  if (!mediaType)
    throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image. For another file, type its path.`)
  if (file.size > MAX_BYTES) throw new Error(`${file.name} is larger than 5 MB. Attach a smaller image.`)
  const url = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(String(reader.result))
    reader.onerror = () => reject(reader.error)
    reader.readAsDataURL(file)
  })
  return { mediaType, data: url.slice(url.indexOf(',') + 1) }
}

export function Attachments({ images, onChange }: { images: Attachment[]; onChange: (images: Attachment[]) => void }) {
  if (images.length === 0) return null
  return (
    <ul aria-label="Attachments" className="flex gap-2 overflow-x-auto px-3 pt-3">
      {images.map((image, index) => (
        <li key={index} className="relative shrink-0">
          <img
            src={imageUrl(image)}
            alt={`Attachment ${index + 1}`}
            className="size-14 rounded-md border object-cover"
          />
          <IconButton
            icon={X}
            label={`Remove attachment ${index + 1}`}
            className="absolute -top-2 -right-2 size-5! rounded-full! border border-line! bg-card"
            onClick={() => onChange(images.toSpliced(index, 1))}
          />
        </li>
      ))}
    </ul>
  )
}
