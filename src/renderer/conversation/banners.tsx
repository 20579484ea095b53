import type { ReactNode } from 'react'
import type { RunKey } from '../../protocol/ids'
import { isLive, type Status } from '../../protocol/runs'
import { plural } from '../../protocol/text'
import { engine } from '../engine/client'
import { Button } from '../ui/button'
import { StatusIcon } from '../ui/status-icon'
import { showFailure } from '../ui/toast'
import { descendants, useTree, workOf } from './tree'

function Banner({ status, action, children }: { status: Status; action?: ReactNode; children: ReactNode }) {
  return (
    <div role="status" className="card mb-2 flex min-h-10 items-center gap-2.5 px-3 py-1.5 text-[13px]">
      <StatusIcon status={status} decorative />
      <p className="flex-1">{children}</p>
      {action}
    </div>
  )
}

/** What holds for the conversation as a whole, kept in view above the composer. */
export function Banners({ conversation }: { conversation: RunKey }) {
  const { interrupted, carryingOn } = useTree((tree) => ({
    interrupted: workOf(tree, conversation).filter(({ pause }) => pause === 'restart').length,
    carryingOn: tree.runs.get(conversation)?.muted ? descendants(tree, conversation).filter(isLive).length : 0,
  }))

  if (interrupted > 0) {
    const resume = () => engine.call('resume', { run: conversation }).catch(showFailure)
    return (
      <Banner
        status="paused"
        action={
          <Button variant="primary" onClick={resume}>
            Resume
          </Button>
        }
      >
        Offshoot closed while {plural(interrupted, 'run was', 'runs were')} at work. Finished steps are saved.
      </Banner>
    )
  }
  if (carryingOn === 0) return null
  return (
    <Banner status="waiting">
      Turn interrupted. {plural(carryingOn, 'subagent carries', 'subagents carry')} on, and reports wait for your next
      message.
    </Banner>
  )
}
