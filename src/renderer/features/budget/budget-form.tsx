import { type ReactNode, useState } from 'react'
import type { BudgetUnit } from '../../../protocol/budget'
import { Button } from '../../ui/button'
import { ErrorText } from '../../ui/page'
import { useAction } from '../../ui/use-action'

interface Props {
  unit: BudgetUnit
  suggested: number
  /** A new amount has to exceed this, or work would pause again at once. */
  spent?: number
  action: string
  onSet: (total: number) => unknown
  children?: ReactNode
}

export function BudgetForm({ unit, suggested, spent = 0, action, onSet, children }: Props) {
  // Until the person types, it follows the suggestion, which requests in flight can still raise.
  const [typed, setTyped] = useState<string>()
  const amount = typed ?? String(suggested)
  const { error, run } = useAction(async () => {
    const total = Number(amount)
    if (total !== 0 && total <= spent) throw new Error('That much is spent already. Enter more, or 0 for no limit.')
    await onSet(total)
  })

  return (
    <form className="flex flex-col gap-1.5" onSubmit={run}>
      <div className="flex flex-wrap items-center gap-2">
        <label className="flex items-center gap-2 text-muted text-sm">
          New budget in {unit === 'usd' ? 'dollars' : 'tokens'}
          <input
            type="number"
            required
            min={0}
            step={unit === 'usd' ? 'any' : 1}
            value={amount}
            onChange={({ target }) => setTyped(target.value)}
            className={`field text-right text-ink ${unit === 'usd' ? 'w-20' : 'w-32'}`}
          />
        </label>
        <Button type="submit" variant="primary">
          {action}
        </Button>
        {children}
      </div>
      <ErrorText>{error}</ErrorText>
    </form>
  )
}
