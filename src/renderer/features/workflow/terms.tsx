import { MODES, type Mode } from '../../../protocol/permissions'
import { Select } from '../../ui/inputs'
import { MODE_CHOICES } from '../../ui/mode-choices'
import { Labelled } from '../../ui/rows'

/** The mode and budget that the person chose for a workflow. What is absent stays as it is. */
export interface Terms {
  mode?: Mode
  budgetUsd?: number
}

interface Props {
  inForce: Terms
  chosen: Terms
  onChange: (chosen: Terms) => void
}

export function TermsFields({ inForce, chosen, onChange }: Props) {
  const mode = chosen.mode ?? inForce.mode
  return (
    <div className="flex flex-wrap items-end gap-x-2 gap-y-1">
      <Labelled label="Budget in dollars">
        <input
          type="number"
          min={0}
          step="any"
          title="0 means no limit"
          placeholder={inForce.budgetUsd === 0 ? 'No limit' : inForce.budgetUsd?.toString()}
          defaultValue={chosen.budgetUsd}
          onChange={({ target }) => onChange({ ...chosen, budgetUsd: target.value ? target.valueAsNumber : undefined })}
          className="field w-28"
        />
      </Labelled>
      <Labelled label="Mode">
        <Select
          className="w-44"
          value={mode ?? ''}
          onChange={({ target }) => onChange({ ...chosen, mode: MODES.find((known) => known === target.value) })}
        >
          {MODE_CHOICES.map(({ value, label }) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </Select>
      </Labelled>
      <p className="ml-1 min-w-40 flex-1 pb-[5px] text-muted text-sm">
        {MODE_CHOICES.find(({ value }) => value === mode)?.hint}
      </p>
    </div>
  )
}

export function termsFault({ budgetUsd = 0 }: Terms): string | undefined {
  return budgetUsd < 0 ? 'A budget cannot be negative. Enter 0 for no limit.' : undefined
}
