import { Labelled } from '../../ui/rows'

interface Props {
  label: string
  value: string
  onChange: (text: string) => void
}

/** A labelled text area that grows with its text. */
export function TextField({ label, value, onChange }: Props) {
  return (
    <Labelled label={label}>
      <textarea
        value={value}
        onChange={({ target }) => onChange(target.value)}
        className="field field-sizing-content h-auto! max-h-60 min-h-12 resize-none py-1.5"
      />
    </Labelled>
  )
}
