import { Scan, ZoomIn, ZoomOut } from 'lucide-react'
import {
  type KeyboardEvent,
  type PointerEvent,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useLayoutEffect,
  useRef,
  useState,
} from 'react'
import { flushSync } from 'react-dom'
import { IconButton } from '../../ui/button'

const MAX_HEIGHT = 380
/** Left to itself, a graph shrinks no further than this, and is panned instead. */
const READABLE = 0.7
const MAX_SCALE = 1.5
const ZOOM_STEP = 1.25
const ARROWS: Record<string, [x: number, y: number]> = {
  ArrowLeft: [-80, 0],
  ArrowRight: [80, 0],
  ArrowUp: [0, -80],
  ArrowDown: [0, 80],
}

interface Props {
  width: number
  height: number
  /** Fills its parent, and takes the wheel. Otherwise the wheel scrolls the page around it. */
  large?: boolean
  children: ReactNode
}

/** Pans and zooms a drawing. Panning is the browser's own scrolling, so it renders nothing and follows the focus. */
export function Viewport({ width, height, large, children }: Props) {
  const scroller = useRef<HTMLElement>(null)
  const drawing = useRef<HTMLDivElement>(null)
  const [room, setRoom] = useState({ width, height: MAX_HEIGHT })
  const [chosen, setChosen] = useState<number | null>(null)
  const whole = Math.min(1, room.width / width, (large ? room.height : MAX_HEIGHT) / height)
  const natural = Math.max(READABLE, whole)
  const scale = chosen ?? natural

  /** What is at `point` on the screen, or else in the middle, stays there. */
  function zoomTo(wanted: number, point?: { x: number; y: number }) {
    if (!scroller.current || !drawing.current) return
    const frame = scroller.current.getBoundingClientRect()
    const { x, y } = point ?? { x: frame.x + frame.width / 2, y: frame.y + frame.height / 2 }
    const before = drawing.current.getBoundingClientRect()
    flushSync(() => setChosen(Math.min(MAX_SCALE, Math.max(whole, wanted))))
    const after = drawing.current.getBoundingClientRect()
    const growth = after.width / before.width
    scroller.current.scrollBy(after.x + (x - before.x) * growth - x, after.y + (y - before.y) * growth - y)
  }

  const onWheel = useEffectEvent((event: WheelEvent) => {
    if (!event.ctrlKey && !event.metaKey) return
    event.preventDefault()
    zoomTo(scale * Math.exp(-event.deltaY / 400), event)
  })

  useLayoutEffect(() => {
    const element = scroller.current
    if (!element) return
    const measure = () => setRoom({ width: element.offsetWidth - 1, height: element.offsetHeight - 1 })
    const observer = new ResizeObserver(measure)
    observer.observe(element)
    measure()
    // The first step of a tall graph may be far from its top.
    const first = element.querySelector('li')?.getBoundingClientRect()
    if (first) element.scrollTop = first.bottom - element.getBoundingClientRect().top - element.offsetHeight / 2
    return () => observer.disconnect()
  }, [])

  useEffect(() => {
    // React's own wheel listeners are passive, and so cannot keep a pinch from the page.
    const element = scroller.current
    const listener = (event: WheelEvent) => onWheel(event)
    element?.addEventListener('wheel', listener, { passive: false })
    return () => element?.removeEventListener('wheel', listener)
  }, [])

  function onKeyDown(event: KeyboardEvent<HTMLElement>) {
    if (event.ctrlKey || event.metaKey || event.altKey) return
    const arrow = ARROWS[event.key]
    const zoom = { '+': scale * ZOOM_STEP, '=': scale * ZOOM_STEP, '-': scale / ZOOM_STEP, 0: whole }[event.key]
    if (arrow) event.currentTarget.scrollBy(...arrow)
    else if (zoom) zoomTo(zoom)
    else return
    event.preventDefault()
  }

  function onPointerDown({ target, currentTarget, pointerId, button }: PointerEvent<HTMLElement>) {
    // The scroller itself is the target only on its scrollbars.
    if (button === 0 && target !== currentTarget && !(target as Element).closest('a, button'))
      currentTarget.setPointerCapture(pointerId)
  }

  function onPointerMove({ currentTarget, pointerId, movementX, movementY }: PointerEvent<HTMLElement>) {
    if (currentTarget.hasPointerCapture(pointerId)) currentTarget.scrollBy(-movementX, -movementY)
  }

  return (
    <div className={`flex min-w-0 flex-col ${large ? 'min-h-0 flex-1' : ''}`}>
      <section
        ref={scroller}
        aria-label="Graph of steps"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to pan it
        tabIndex={0}
        onKeyDown={onKeyDown}
        onPointerDown={onPointerDown}
        onPointerMove={onPointerMove}
        style={large ? undefined : { height: Math.min(MAX_HEIGHT, Math.ceil(height * natural) + 16) }}
        className={`select-none overflow-x-auto rounded-card -outline-offset-2 will-change-scroll ${large ? 'min-h-0 flex-1 overflow-y-auto' : 'overflow-y-hidden'} ${scale > whole ? 'cursor-grab active:cursor-grabbing' : ''}`}
      >
        <div className="grid min-h-full w-max min-w-full place-items-center">
          <div ref={drawing} className="overflow-clip" style={{ width: width * scale, height: height * scale }}>
            <div className="relative origin-top-left" style={{ width, height, scale }}>
              {children}
            </div>
          </div>
        </div>
      </section>
      {(large || whole < 0.85 || chosen !== null) && (
        <div className="flex items-center py-1 pr-2 pl-3 text-muted text-xs">
          <span className="mr-auto truncate">{scale > whole && 'Drag to see the rest'}</span>
          <IconButton icon={ZoomOut} label="Zoom out" data-repeats onClick={() => zoomTo(scale / ZOOM_STEP)} />
          <IconButton icon={ZoomIn} label="Zoom in" data-repeats onClick={() => zoomTo(scale * ZOOM_STEP)} />
          <IconButton icon={Scan} label="Fit the graph" onClick={() => zoomTo(whole)} />
        </div>
      )}
    </div>
  )
}
