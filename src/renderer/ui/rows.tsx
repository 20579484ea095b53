import { Collapsible } from '@base-ui/react/collapsible'
import { ChevronRight } from 'lucide-react'
import { type ReactNode, useId } from 'react'
import { ErrorText } from './page'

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
  /** Beside the title. */
  chips?: ReactNode
  description?: ReactNode
  error?: string
  /** The id of the control that `title` labels. The description and the error get this id with `-about` added. */
  controlId?: string
  /** Under the words and the controls, at full width. */
  below?: ReactNode
  children?: ReactNode
}

/** Words at the left and controls at the right. */
export function Row({ title, chips, description, error, controlId, below, children }: RowProps) {
  return (
    <div className="flex flex-wrap items-center gap-2 px-4 py-3">
      <div className="wrap-anywhere min-w-0 phone:min-w-40 flex-1 pr-3">
        <div className="flex flex-wrap items-center gap-x-2">
          {controlId ? <label htmlFor={controlId}>{title}</label> : <span>{title}</span>}
          {chips}
        </div>
        <div id={controlId && `${controlId}-about`} className="flex flex-col text-muted text-sm *:mt-[3px]">
          {/* An error takes the description's place, so that the rows below do not move from under a click. */}
          {error ? <ErrorText>{error}</ErrorText> : description && <p>{description}</p>}
        </div>
      </div>
      {children}
      <div className="flex w-full flex-col gap-2 empty:hidden">{below}</div>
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

/** The buttons at the foot of a group. */
export function ActionsRow({ children }: { children: ReactNode }) {
  return <div className="flex flex-wrap gap-2 px-4 py-3">{children}</div>
}

/** A list below a row that opens on a click. Its items are drawn only then. */
export function Details({ summary, children }: { summary: string; children: ReactNode }) {
  return (
    <Collapsible.Root>
      <Collapsible.Trigger className="group flex items-center gap-1 rounded-sm text-muted text-sm hover:text-ink">
        <ChevronRight size={13} aria-hidden className="group-aria-expanded:rotate-90" />
        {summary}
      </Collapsible.Trigger>
      <Collapsible.Panel render={<ul />} className="wrap-anywhere mt-1.5 flex flex-col gap-1.5 pl-[17px] text-sm">
        {children}
      </Collapsible.Panel>
    </Collapsible.Root>
  )
}
