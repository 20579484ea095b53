import { type MouseEvent, useCallback, useLayoutEffect, useRef, useState, type WheelEvent } from 'react'

const NEAR_END = 8

/** A pointer that merely rests where the element appears does not hold it. */
const isHeld = (element: HTMLElement | null, isUsed: boolean): element is HTMLElement =>
  Boolean(element?.matches(isUsed ? ':hover, :has(input:focus)' : ':has(input:focus)'))

/**
 * Keeps a scroller at its end as its content grows, until the person scrolls up or unfolds something. While they point
 * at or type in `held`, that element stays where it is instead.
 */
export function useStickToEnd() {
  const scroller = useRef<HTMLDivElement>(null)
  const content = useRef<HTMLDivElement>(null)
  const held = useRef<HTMLDivElement>(null)
  const last = useRef({ following: true, top: 0, height: 0, heldTop: 0 })
  /** The person has pointed at what is in `held` now, or pressed a key there. */
  const isUsed = useRef(false)
  const [atEnd, setAtEnd] = useState(true)

  const note = useCallback((element: HTMLElement) => {
    const { scrollTop: top, scrollHeight: height, clientHeight } = element
    const near = height - top - clientHeight < NEAR_END
    const following = last.current.following || near
    last.current = { following, top, height, heldTop: held.current?.offsetTop ?? 0 }
    setAtEnd(near || (following && !isHeld(held.current, isUsed.current)))
  }, [])

  const release = useCallback(() => {
    last.current.following = false
  }, [])

  useLayoutEffect(() => {
    const element = scroller.current
    if (!element || !content.current) return
    const observer = new ResizeObserver(() => {
      if (last.current.following) {
        if (isHeld(held.current, isUsed.current))
          element.scrollTop = last.current.top + held.current.offsetTop - last.current.heldTop
        else element.scrollTop = element.scrollHeight
      }
      note(element)
    })
    observer.observe(element)
    observer.observe(content.current)
    return () => observer.disconnect()
  }, [note])

  const handlers = {
    onScrollCapture({ target }: { target: EventTarget }) {
      const element = scroller.current
      if (target !== element) return
      // Rows that turn out shorter than estimated also move the position, but by no more than they change the height.
      const slack = Math.abs(element.scrollHeight - last.current.height) + 1
      if (element.scrollTop < last.current.top - slack) release()
      note(element)
    },
    onWheel({ deltaY }: WheelEvent) {
      if (deltaY < 0 && scroller.current?.scrollTop) release()
    },
    onClickCapture({ target }: MouseEvent) {
      if (target instanceof Element && target.closest('[aria-expanded]:not([aria-haspopup])')) release()
    },
  }

  const toEnd = useCallback(() => {
    last.current.following = true
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight })
  }, [])

  const markUsed = () => {
    isUsed.current = true
  }
  const heldProps = { ref: held, onPointerMove: markUsed, onPointerDown: markUsed, onKeyDown: markUsed }

  /** For when all that was in `held` has gone. Whoever dealt with it there wants to see what comes of that. */
  const letGo = useCallback(() => {
    if (!isUsed.current || !scroller.current) return
    isUsed.current = false
    toEnd()
    note(scroller.current)
  }, [toEnd, note])

  return { scroller, content, heldProps, handlers, atEnd, toEnd, release, letGo }
}
