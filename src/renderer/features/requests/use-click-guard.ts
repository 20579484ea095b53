import { useLayoutEffect, useRef } from 'react'

/** About how long a person needs to notice that what is under the pointer has changed. */
const GUARD_MS = 400

/**
 * Makes an element ignore the pointer for a moment after it appears or the layout moves it, so that a click aimed at
 * what was there before cannot land on it. Scrolling by itself does not count as moving.
 */
export function useClickGuard<Target extends HTMLElement>() {
  const ref = useRef<Target>(null)
  useLayoutEffect(() => {
    const element = ref.current
    if (!element) return
    let timer: ReturnType<typeof setTimeout> | undefined
    let last: DOMRect | undefined
    const note = () => {
      last = element.getBoundingClientRect()
    }

    function guardIfMoved() {
      const before = last
      note()
      if (!element || (before && last && Math.hypot(before.x - last.x, before.y - last.y) < 4)) return
      element.style.pointerEvents = 'none'
      clearTimeout(timer)
      timer = setTimeout(() => element.style.removeProperty('pointer-events'), GUARD_MS)
    }

    // Whatever moves it changes the size of an ancestor, or swaps one of its siblings for another.
    const sizes = new ResizeObserver(guardIfMoved)
    for (let node = element.parentElement; node; node = node.parentElement) sizes.observe(node)
    const siblings = new MutationObserver(guardIfMoved)
    if (element.parentElement) siblings.observe(element.parentElement, { childList: true })
    addEventListener('scroll', note, true)
    guardIfMoved()
    return () => {
      sizes.disconnect()
      siblings.disconnect()
      removeEventListener('scroll', note, true)
      clearTimeout(timer)
    }
  }, [])
  return ref
}
