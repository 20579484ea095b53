import { formatTokens, formatUsd, markEstimate } from '../../protocol/format'
import { type RunKey, treeOf } from '../../protocol/ids'
import type { BudgetPause } from '../../protocol/requests'
import { budgetTokens } from '../../protocol/runs'
import { BudgetForm } from '../conversation/budget-form'
import { engine } from '../engine/client'
import { useQuery } from '../engine/use-query'
import { Button } from '../ui/button'
import { ErrorText } from '../ui/page'
import { showFailure } from '../ui/toast'

export function BudgetBody({ conversation, pause }: { conversation: RunKey; pause: BudgetPause }) {
  // The card also shows away from its conversation. No run is newer than this, so only the budget is read.
  const { data, error } = useQuery('tree', { run: conversation, since: Number.MAX_SAFE_INTEGER }, ({ trees }) =>
    trees.includes(treeOf(conversation)),
  )
  if (!data) return <ErrorText>{error}</ErrorText>
  const { limitUsd, limitTokens, spend } = data.budget
  const [spent, limit, format] =
    pause.exceeded === 'usd'
      ? [spend.costUsd, limitUsd, formatUsd]
      : [budgetTokens(spend), limitTokens, (count: number) => `${formatTokens(count)} tokens`]

  return (
    <>
      <p>
        This work has used {markEstimate(spend, format(spent))} of {format(limit)}, so it is paused. Nothing is lost.
      </p>
      <BudgetForm
        conversation={conversation}
        unit={pause.exceeded}
        spent={spent}
        suggested={Number((2 * Math.max(spent, limit)).toPrecision(2))}
        action="Continue"
      >
        <Button onClick={() => engine.call('stop', { run: conversation }).catch(showFailure)}>Stop here</Button>
      </BudgetForm>
    </>
  )
}
