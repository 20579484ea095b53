import { useState } from 'react'
import { ChipButton } from '../../ui/chip'
import { Popover } from '../../ui/popover'
import { shortUsd } from '../../ui/short-forms'
import { BudgetForm } from './budget-form'

/** Sets the cap of a conversation that has not begun. Afterwards the meter in its header does. */
export function BudgetChip({ limitUsd, onSet }: { limitUsd: number; onSet: (usd: number) => void }) {
  const [open, setOpen] = useState(false)
  const limit = limitUsd ? shortUsd(limitUsd) : 'no limit'
  return (
    <Popover
      label="Budget"
      side="top"
      open={open}
      onOpenChange={setOpen}
      className="flex w-[350px] flex-col gap-2.5 p-3.5"
      trigger={
        <ChipButton title="Set a budget" tone={limitUsd ? 'neutral' : 'warn'}>
          Budget: {limit}
        </ChipButton>
      }
    >
      <p className="font-semibold">Budget for this conversation</p>
      <p className="text-muted text-sm">
        Work pauses and asks you when it has spent this. The amount stays for later messages; 0 means no limit.
      </p>
      <BudgetForm
        unit="usd"
        suggested={limitUsd}
        action="Set"
        onSet={(usd) => {
          onSet(usd)
          setOpen(false)
        }}
      />
    </Popover>
  )
}
