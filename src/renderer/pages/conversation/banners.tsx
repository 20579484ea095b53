import type { ReactNode } from 'react'
import { type RunKey, treeOf } from '../../../protocol/ids'
import { isLive, type Status } from '../../../protocol/runs'
import { plural } from '../../../protocol/text'
import { resume, useInterrupted } from '../../state/interrupted'
import { descendants, useTree, workOf } from '../../state/tree'
import { Button } from '../../ui/button'
import { StatusIcon } from '../../ui/status-icon'

function Banner({ status, action, children }: { status: Status; action?: ReactNode; children: ReactNode }) {
  return (
    <div role="status" className="card mb-2 flex min-h-10 items-center gap-2.5 px-3 py-1.5 text-[13px]">
      <StatusIcon status={status} decorative />
      <p className="flex-1">{children}</p>
      {action}
    </div>
  )
}

function Interrupted({ conversation, runs }: { conversation: RunKey; runs: number }) {
  const elsewhere = useInterrupted().filter((key) => treeOf(key) !== treeOf(conversation))
  const actions = (
    <>
      {elsewhere.length > 0 && <Button onClick={() => resume([conversation])}>Only this one</Button>}
      <Button variant="primary" onClick={() => resume([conversation, ...elsewhere])}>
        Resume
      </Button>
    </>
  )
  return (
    <Banner status="paused" action={actions}>
      Offshoot closed while {plural(runs, 'run was', 'runs were')} at work
      {elsewhere.length > 0 && ` here, and more in ${plural(elsewhere.length, 'other conversation')}`}. Finished steps
      are saved.
    </Banner>
  )
}

/** What holds for the conversation as a whole, kept in view above the composer. */
export function Banners({ conversation }: { conversation: RunKey }) {
  const { interrupted, carryingOn } = useTree((tree) => ({
    interrupted: workOf(tree, conversation).filter(({ pause }) => pause === 'restart').length,
    carryingOn: tree.runs.get(conversation)?.ignoresReports ? descendants(tree, conversation).filter(isLive).length : 0,
  }))

  if (interrupted > 0) return <Interrupted conversation={conversation} runs={interrupted} />
  if (carryingOn === 0) return null
  return (
    <Banner status="waiting">
      Turn interrupted. {plural(carryingOn, 'subagent carries', 'subagents carry')} on, and reports wait for your next
      message.
    </Banner>
  )
}
