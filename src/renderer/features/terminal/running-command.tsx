import { SquareTerminal } from 'lucide-react'
import { useState } from 'react'
import type { RunKey } from '../../../protocol/ids'
import { Button, IconButton } from '../../ui/button'
import { Coloured } from './coloured'
import { LiveTerminal } from './live-terminal'
import { usePolled } from './poll'

const LINES = 8

/** The last lines of a call that is under way, and for a command the way into its terminal. */
export function RunningCommand({ run, callId, output = '' }: { run: RunKey; callId: string; output?: string }) {
  const terminal = usePolled('terminals', run).data?.find((each) => each.callId === callId)
  const [typing, setTyping] = useState(false)
  if (terminal && typing) {
    return (
      <div className="mb-1.5">
        <LiveTerminal run={run} terminal={terminal} autoFocus />
      </div>
    )
  }
  const prompt = terminal?.prompt ?? ''
  const lines = (output + prompt).trimEnd().split('\n').slice(-LINES).join('\n')
  if (!lines) return null
  const open = () => setTyping(true)
  return (
    <div className="card mb-1.5 flex items-end gap-2 py-1.5 pr-1.5 pl-3 text-sm">
      <div className="flex max-h-36 min-w-0 flex-1 flex-col-reverse self-center overflow-hidden">
        <Coloured text={lines} />
      </div>
      {prompt ? (
        <Button onClick={open}>Type a reply</Button>
      ) : (
        terminal && <IconButton icon={SquareTerminal} label="Open its terminal" onClick={open} />
      )}
    </div>
  )
}
