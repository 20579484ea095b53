import type { ReactNode } from 'react'
import { stripEscapes } from '../../protocol/text'

/** The scrolling body of a tab. */
export function TabBody({ children }: { children: ReactNode }) {
  return (
    <div
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it
      tabIndex={0}
      className="flex min-h-0 flex-1 flex-col gap-4 overflow-y-auto px-4 py-3 -outline-offset-2 *:shrink-0"
    >
      {children}
    </div>
  )
}

export function Section({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="flex flex-col gap-1.5">
      <h3 className="font-semibold text-muted text-xs">{title}</h3>
      {children}
    </div>
  )
}

/** Names with their values. One with no value is left out. */
export function Facts({ facts }: { facts: Record<string, string> }) {
  return (
    <dl className="grid grid-cols-[fit-content(40%)_1fr] gap-x-4 gap-y-1 text-sm">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name} className="contents">
            <dt className="wrap-anywhere text-muted">{name}</dt>
            <dd className="wrap-anywhere whitespace-pre-wrap">{stripEscapes(value)}</dd>
          </div>
        ))}
    </dl>
  )
}
