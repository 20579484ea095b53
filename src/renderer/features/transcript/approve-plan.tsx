import type { RunView } from '../../../protocol/api/run-view'
import { callAndShow } from '../../state/drafts'
import { useTree } from '../../state/tree'
import { Button } from '../../ui/button'
import { useAction } from '../../ui/forms'
import { ErrorText } from '../../ui/page'

const APPROVAL = 'I approve the plan. Build it.'

/** Follows the reply of the `plan` agent, and hands the conversation to `build`. The mode stays as the person set it. */
export function ApprovePlan({ run }: { run: RunView }) {
  const mode = useTree((tree) => tree.mode)
  const approve = useAction(() => callAndShow('send', { run: run.key, text: APPROVAL, setup: { agent: 'build' } }))
  if (!run.offersPlan) return null
  return (
    <div className="my-1.5 flex flex-wrap items-center gap-x-3 gap-y-1.5">
      <Button variant="primary" aria-busy={approve.pending} onClick={approve.run}>
        Approve and build
      </Button>
      <p className="text-muted text-sm">
        {mode === 'read-only' ? 'First choose a mode that allows changes.' : 'Or reply with what should change.'}
      </p>
      <ErrorText>{approve.error}</ErrorText>
    </div>
  )
}
