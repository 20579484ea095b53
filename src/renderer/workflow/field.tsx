import { type ReactNode, useId } from 'react'

/** A caption above a control, which takes the id that it is given. */
export function Field({
  label,
  className = '',
  children,
}: {
  label: string
  className?: string
  children: (id: string) => ReactNode
}) {
  const id = useId()
  return (
    <div className={`flex min-w-0 flex-col gap-1 ${className}`}>
      <label htmlFor={id} className="text-muted text-sm">
        {label}
      </label>
      {children(id)}
    </div>
  )
}

export function TextField({
  label,
  value,
  onChange,
}: {
  label: string
  value: string
  onChange: (text: string) => void
}) {
  return (
    <Field label={label}>
      {(id) => (
        <textarea
          id={id}
          value={value}
          onChange={({ target }) => onChange(target.value)}
          className="field field-sizing-content h-auto! max-h-60 min-h-12 resize-none py-1.5"
        />
      )}
    </Field>
  )
}
