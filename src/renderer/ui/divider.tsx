import type { ReactNode } from 'react'

export function Divider({ children }: { children: ReactNode }) {
  return (
    <div className="flex items-center gap-3 py-2.5 text-muted text-sm before:min-w-3 before:flex-1 before:border-line before:border-t after:min-w-3 after:flex-1 after:border-line after:border-t">
      <span className="wrap-anywhere text-center">{children}</span>
    </div>
  )
}
