import { type LucideIcon, TriangleAlert } from 'lucide-react'
import type { ReactNode } from 'react'

/** The bar along the top of a page or panel. On a phone, a title with several controls beside it gets a row of its own. */
export function Header({ children }: { children: ReactNode }) {
  return (
    <header className="flex h-[46px] shrink-0 items-center gap-2 border-b px-4 phone:h-auto phone:min-h-[46px] phone:flex-wrap phone:gap-y-1 phone:py-1.5 phone:has-[>:nth-child(4)]:[&>h1]:basis-full phone:[&>nav]:min-w-24 phone:[&>nav]:flex-1">
      {children}
    </header>
  )
}

/** Fills a page or panel that has nothing to show, and says what would appear there or what to do. */
export function EmptyState({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="m-auto flex max-w-sm flex-col items-center gap-1.5 px-6 py-10 text-center">
      <Icon size={22} strokeWidth={1.5} aria-hidden className="mb-1 text-muted" />
      <p className="font-medium">{title}</p>
      <div className="wrap-anywhere flex flex-col items-center gap-3 text-muted">{children}</div>
    </div>
  )
}

/** Says why an input or a read failed. It renders nothing without a message. */
export function ErrorText({ children }: { children?: string | null }) {
  if (!children) return null
  return (
    <p role="alert" className="wrap-anywhere whitespace-pre-wrap text-danger text-sm">
      {children}
    </p>
  )
}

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

export function Divider({ children }: { children: ReactNode }) {
  return (
    <div className="flex items-center gap-3 py-2.5 text-muted text-sm before:min-w-3 before:flex-1 before:border-line before:border-t after:min-w-3 after:flex-1 after:border-line after:border-t">
      <span className="wrap-anywhere text-center">{children}</span>
    </div>
  )
}
