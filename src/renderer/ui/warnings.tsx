import { TriangleAlert } from 'lucide-react'

/** Things that work less well than the person may think. It renders nothing without any. */
export function Warnings({ items }: { items: string[] }) {
  if (items.length === 0) return null
  return (
    <ul aria-label="Warnings" className="flex flex-col gap-1 rounded-lg bg-warn-soft px-3 py-2 text-[13px]">
      {[...new Set(items)].map((text) => (
        <li key={text} className="flex gap-2">
          <TriangleAlert size={13} aria-hidden className="mt-[3px] shrink-0 text-warn" />
          <span className="wrap-anywhere min-w-0 whitespace-pre-wrap">{text}</span>
        </li>
      ))}
    </ul>
  )
}
