import { useState } from 'react'
import type { Image } from '../../protocol/messages'
import { Modal } from './dialog'

export const imageUrl = ({ mediaType, data }: Image) => `data:${mediaType};base64,${data}`

/** Thumbnails of a fixed height, so that nothing moves when they decode. A click enlarges one. */
export function Images({ images = [] }: { images: Image[] | undefined }) {
  const [enlarged, setEnlarged] = useState<Image | null>(null)
  if (images.length === 0) return null
  return (
    <div className="my-1 flex flex-wrap gap-2">
      {images.map((image, index) => (
        <button key={index} type="button" className="cursor-zoom-in rounded-md" onClick={() => setEnlarged(image)}>
          <img
            src={imageUrl(image)}
            alt={`Attachment ${index + 1}`}
            className="h-28 max-w-64 rounded-md border object-scale-down"
          />
        </button>
      ))}
      {enlarged && (
        <Modal aria-label="Attachment" className="w-fit overflow-auto p-2" onClose={() => setEnlarged(null)}>
          <img src={imageUrl(enlarged)} alt="Attachment, enlarged" className="min-h-0 object-contain" />
        </Modal>
      )}
    </div>
  )
}
