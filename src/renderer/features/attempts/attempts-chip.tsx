import type { PersonAttempts, PickRule } from '../../../protocol/attempts'
import { ChipButton } from '../../ui/chip'
import { Segmented } from '../../ui/inputs'
import { Popover } from '../../ui/popover'

const COUNTS = ['1', '2', '3', '4', '6', '8'].map((value) => ({ value, label: value === '1' ? 'Off' : value }))

const RULES: { value: PickRule; label: string }[] = [
  { value: 'judge', label: 'A judge' },
  { value: 'first', label: 'First to pass' },
  { value: 'person', label: 'You' },
]

interface Props {
  value: PersonAttempts | undefined
  onChange: (value: PersonAttempts | undefined) => void
}

/** Has the next message worked on by rivals. */
export function AttemptsChip({ value, onChange }: Props) {
  const trigger = (
    <ChipButton tone={value ? 'accent' : 'neutral'} className={value ? '' : 'bg-transparent! hover:bg-selected!'}>
      {value ? `${value.count} attempts` : 'Attempts'}
    </ChipButton>
  )
  return (
    <Popover side="top" label="Attempts" trigger={trigger} className="flex w-72 flex-col items-start gap-2.5 p-3">
      <p className="text-muted text-sm">
        Several subagents try your next message, each in its own worktree and at its own cost. You apply the best.
      </p>
      <Segmented
        label="Number of attempts"
        value={String(value?.count ?? 1)}
        choices={COUNTS}
        onChange={(count) => onChange(count === '1' ? undefined : { ...value, count: Number(count) })}
      />
      {value && (
        <>
          <label className="flex w-full flex-col gap-1 font-medium text-sm">
            Check
            <input
              className="field font-mono font-normal"
              placeholder="A command that must pass"
              spellCheck={false}
              value={value.check ?? ''}
              onChange={({ target }) => onChange({ ...value, check: target.value })}
            />
          </label>
          <span className="-mb-1.5 font-medium text-sm">Who picks</span>
          <Segmented
            label="Who picks"
            value={value.pick ?? 'judge'}
            choices={RULES}
            onChange={(pick) => onChange({ ...value, pick })}
          />
        </>
      )}
    </Popover>
  )
}
