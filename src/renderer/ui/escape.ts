import { type KeyboardEvent as ReactKeyboardEvent, useEffect, useEffectEvent } from 'react'

/** These close themselves. */
const POPUP = '[role=dialog], [role=menu], [aria-haspopup][aria-expanded=true]'

type Handler = (target: Element) => void

/** The last one gets the key. */
const handlers: Handler[] = []

const isEscape = ({ key, defaultPrevented, isComposing }: KeyboardEvent) =>
  key === 'Escape' && !defaultPrevented && !isComposing

addEventListener('keydown', (event) => {
  const { target } = event
  if (isEscape(event) && target instanceof Element && !target.closest(POPUP)) handlers.at(-1)?.(target)
})

function useHandler(handler: Handler | null, place: 'push' | 'unshift'): void {
  const handle = useEffectEvent((target: Element) => handler?.(target))
  const active = handler !== null
  useEffect(() => {
    if (!active) return
    const entry: Handler = (target) => handle(target)
    handlers[place](entry)
    return () => void handlers.splice(handlers.indexOf(entry), 1)
  }, [active, place])
}

/**
 * Escape closes one thing: the one that holds the focus, or else the one that opened last. `close` is null while it is
 * not open. The result is the `onKeyDown` of its element.
 */
export function useEscapeToClose(close: (() => void) | null) {
  useHandler(close, 'push')
  return (event: ReactKeyboardEvent) => {
    // A dialog that it opens is drawn elsewhere, but its keys bubble to here too.
    if (!close || !isEscape(event.nativeEvent) || !event.currentTarget.contains(event.target as Node)) return
    event.stopPropagation()
    close()
  }
}

/** What Escape does when nothing is open. */
export function useEscapeOtherwise(handler: Handler | null): void {
  useHandler(handler, 'unshift')
}
