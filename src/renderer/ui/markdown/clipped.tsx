import { type ReactNode, useState } from 'react'
import { plural, sliceWhole, stripEscapes } from '../../../protocol/text'
import { Button } from '../button'

const STEP = 60_000

/** Lays out a long text a part at a time, since megabytes at once would freeze the window. */
export function Clipped({ text, children }: { text: string; children: (shown: string) => ReactNode }) {
  const [length, setLength] = useState(STEP)
  const shown = sliceWhole(text, length)
  return (
    <>
      {children(stripEscapes(shown))}
      {text.length > length && (
        <Button className="mt-2 self-start font-sans" onClick={() => setLength(length * 3)}>
          Show more ({plural(text.length - shown.length, 'character')} left)
        </Button>
      )}
    </>
  )
}

export function PlainText({ text, className = '' }: { text: string; className?: string }) {
  return (
    <Clipped text={text}>
      {(shown) => <div className={`wrap-anywhere whitespace-pre-wrap ${className}`}>{shown}</div>}
    </Clipped>
  )
}
