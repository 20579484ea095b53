import { limitFigures } from '../../../protocol/budget'
import { type RunKey, treeOf } from '../../../protocol/ids'
import type { BudgetPause } from '../../../protocol/requests'
import { engine } from '../../client/client'
import { useQuery } from '../../client/use-query'
import { Button } from '../../ui/button'
import { ErrorText } from '../../ui/page'
import { showFailure } from '../../ui/toast'
import { BudgetForm } from '../budget/budget-form'

export function BudgetBody({ conversation, pause }: { conversation: RunKey; pause: BudgetPause }) {
  // The card also shows away from its conversation. No run is newer than this, so only the budget is read.
  const { data, error } = useQuery('tree', { run: conversation, since: Number.MAX_SAFE_INTEGER }, ({ trees }) =>
    trees.includes(treeOf(conversation)),
  )
  if (!data) return <ErrorText>{error}</ErrorText>
  const { spent, usedOfLimit, suggested } = limitFigures(data.budget, pause.exceeded)

  return (
    <>
      <p>
        This work has used {usedOfLimit}, so it is paused. Nothing is lost. A new amount also holds for later messages.
      </p>
      <BudgetForm
        unit={pause.exceeded}
        spent={spent}
        suggested={suggested}
        onSet={(total) => engine.call('setBudget', { run: conversation, [pause.exceeded]: total })}
        action="Continue"
      >
        <Button onClick={() => engine.call('stop', { run: conversation }).catch(showFailure)}>Stop here</Button>
      </BudgetForm>
    </>
  )
}
