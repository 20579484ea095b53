import { type ReactNode, useId } from 'react'
import { ErrorText } from '../ui/page'

/** A titled card of rows. */
export function Group({ title, note, children }: { title: string; note?: string; children: ReactNode }) {
  const heading = useId()
  return (
    <section aria-labelledby={heading}>
      <h2 id={heading} className="font-semibold">
        {title}
      </h2>
      {note && <p className="mt-0.5 text-muted text-sm">{note}</p>}
      <div className="card mt-2.5 divide-y">{children}</div>
    </section>
  )
}

interface RowProps {
  title: ReactNode
  description?: ReactNode
  error?: string
  /** The id of the control that `title` labels. The description and the error get this id with `-about` added. */
  controlId?: string
  children?: ReactNode
}

/** Words at the left and controls at the right. */
export function Row({ title, description, error, controlId, children }: RowProps) {
  return (
    <div className="flex items-center gap-2 px-4 py-3">
      <div className="wrap-anywhere min-w-0 flex-1 pr-3">
        {controlId ? <label htmlFor={controlId}>{title}</label> : title}
        <div id={controlId && `${controlId}-about`} className="flex flex-col text-muted text-sm *:mt-[3px]">
          {/* An error takes the description's place, so that the rows below do not move from under a click. */}
          {error ? <ErrorText>{error}</ErrorText> : description && <p>{description}</p>}
        </div>
      </div>
      {children}
    </div>
  )
}

export function EmptyRow({ children }: { children: string }) {
  return <p className="px-4 py-3 text-[13px] text-muted">{children}</p>
}

/** A label above its control, in a form. */
export function Labelled({ label, hint, children }: { label: string; hint?: string; children: ReactNode }) {
  return (
    <div>
      {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is among the children */}
      <label className="flex flex-col gap-1 text-[13px]">
        {label}
        {children}
      </label>
      {hint && <p className="mt-1 text-muted text-sm">{hint}</p>}
    </div>
  )
}
