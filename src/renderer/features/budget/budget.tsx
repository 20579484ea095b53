import { type ReactNode, useState } from 'react'
import type { BudgetUnit } from '../../../protocol/budget'
import { explainEstimate, formatTokens, formatUsd, isOnSubscription, markEstimate } from '../../../protocol/format'
import type { RunKey } from '../../../protocol/ids'
import { budgetTokens } from '../../../protocol/runs'
import { plural } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { useTree } from '../../state/tree'
import { Button } from '../../ui/button'
import { ChipButton } from '../../ui/chip'
import { useAction } from '../../ui/forms'
import { ErrorText } from '../../ui/page'
import { Popover } from '../../ui/popover'
import { shortUsd } from '../../ui/short-forms'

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
          Total budget in {unit === 'usd' ? 'dollars' : 'tokens'}
          <span className="relative flex items-center">
            {unit === 'usd' && (
              <span aria-hidden className="pointer-events-none absolute left-2">
                $
              </span>
            )}
            <input
              type="number"
              required
              min={0}
              step={unit === 'usd' ? 'any' : 1}
              value={amount}
              onChange={({ target }) => setTyped(target.value)}
              className="field w-28 text-right text-ink"
            />
          </span>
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

const AT_THE_LIMIT = 'At the limit, work pauses and asks you. The amount stays for later messages; 0 means no limit.'

function Figure({ name, used, limit }: { name: string; used: string; limit: string | false }) {
  return (
    <>
      <dt className="text-muted">{name}</dt>
      <dd className="text-right">
        <span className="font-semibold">{used}</span>
        {limit ? ` of ${limit}` : ', no limit'}
      </dd>
    </>
  )
}

export function BudgetMeter({ conversation }: { conversation: RunKey }) {
  const { limitUsd, limitTokens, spend } = useTree((tree) => tree.budget)
  const [open, setOpen] = useState(false)
  const tokens = budgetTokens(spend)
  const share = Math.min(1, Math.max(limitUsd && spend.costUsd / limitUsd, limitTokens && tokens / limitTokens))
  const onPlan = isOnSubscription(spend)
  const unpriced = onPlan ? 'Subscription' : 'Unpriced'
  const spent = spend.unpriced && !spend.costUsd ? unpriced : markEstimate(spend, formatUsd(spend.costUsd))
  const limit = shortUsd(limitUsd)
  const units: BudgetUnit[] = spend.unpriced ? ['usd', 'tokens'] : ['usd']
  const remark = spend.unpriced
    ? `${spend.costUsd ? ` + ${unpriced.toLowerCase()}` : ''}${limitUsd ? `, outside the ${limit} cap` : ''}`
    : limitUsd
      ? ` of ${limit}`
      : ', no limit'

  return (
    <Popover
      label="Budget"
      align="end"
      open={open}
      onOpenChange={setOpen}
      className="flex w-[370px] flex-col gap-2.5 p-3.5"
      trigger={
        <button
          type="button"
          aria-label={`Budget: ${spent}${remark}`}
          title="Set a new budget"
          className={`flex h-[26px] min-w-0 items-center gap-2 rounded-md px-1.5 text-muted text-sm tabular-nums hover:bg-hover ${spend.unpriced ? '' : 'shrink-0'}`}
        >
          <span className="truncate">
            {spent}
            <span className="not-phone:@max-sm:hidden">{remark}</span>
          </span>
          <span className="@max-3xl:hidden h-[5px] w-[60px] shrink-0 overflow-hidden rounded-full bg-line">
            <span
              className={`block h-full ${share < 0.8 ? 'bg-accent' : 'bg-warn'}`}
              style={{ width: `${share * 100}%` }}
            />
          </span>
        </button>
      }
    >
      <p className="font-semibold">Budget for this conversation</p>
      <dl className="grid grid-cols-[auto_1fr] gap-y-1 text-sm tabular-nums">
        <Figure
          name={spend.unpriced ? 'Known cost' : 'Cost'}
          used={spend.unpriced && !spend.costUsd ? formatUsd(0) : spent}
          limit={limitUsd > 0 && limit}
        />
        <Figure
          name="Tokens"
          used={markEstimate(spend, formatTokens(tokens))}
          limit={limitTokens > 0 && formatTokens(limitTokens)}
        />
      </dl>
      {spend.unpriced > 0 && (
        <p className="text-sm text-warn">
          {onPlan
            ? `Your subscription paid for ${plural(spend.unpriced, 'request')}`
            : `${plural(spend.unpriced, 'request has', 'requests have')} no known price`}
          , so only the token limit counts {spend.unpriced === 1 ? 'it' : 'them'}.
        </p>
      )}
      {spend.estimated > 0 && <p className="text-muted text-sm">{explainEstimate(spend)}</p>}
      {units.map((unit) => (
        <BudgetForm
          key={unit}
          unit={unit}
          suggested={unit === 'usd' ? limitUsd : limitTokens}
          action="Set"
          onSet={(total) => engine.call('setBudget', { run: conversation, [unit]: total }).then(() => setOpen(false))}
        />
      ))}
      <p className="text-muted text-sm">Counted from a message until all work has ended. {AT_THE_LIMIT}</p>
    </Popover>
  )
}

interface ChipProps {
  limits: Record<BudgetUnit, number>
  /** The chosen model has no known price, so only a limit in tokens holds. */
  unpriced: boolean
  onSet: (limit: { budgetUsd: number } | { budgetTokens: number }) => void
}

/** Sets the cap of a conversation that has not begun. Afterwards the meter in its header does. */
export function BudgetChip({ limits, unpriced, onSet }: ChipProps) {
  const [open, setOpen] = useState(false)
  const unit = unpriced ? 'tokens' : 'usd'
  const amount = limits[unit]
  const limit = unpriced ? `${formatTokens(amount)} tokens` : shortUsd(amount)
  return (
    <Popover
      label="Budget"
      side="top"
      open={open}
      onOpenChange={setOpen}
      className="flex w-[370px] flex-col gap-2.5 p-3.5"
      trigger={
        <ChipButton title="Set a budget" tone={amount ? 'neutral' : 'warn'}>
          Budget: {amount ? limit : 'no limit'}
        </ChipButton>
      }
    >
      <p className="font-semibold">Budget for this conversation</p>
      {unpriced && (
        <p className="text-sm text-warn">This model has no known price, so a budget in dollars cannot limit it.</p>
      )}
      <BudgetForm
        unit={unit}
        suggested={amount}
        action="Set"
        onSet={(total) => {
          onSet(unpriced ? { budgetTokens: total } : { budgetUsd: total })
          setOpen(false)
        }}
      />
      <p className="text-muted text-sm">{AT_THE_LIMIT}</p>
    </Popover>
  )
}
