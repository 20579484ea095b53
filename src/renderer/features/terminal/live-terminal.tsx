import { lazy, Suspense } from 'react'
import type { RunKey } from '../../../protocol/ids'
import type { TerminalView } from '../../../protocol/terminals'

const Emulator = lazy(() => import('./emulator'))

/** A command's terminal, which takes the person's keys while it runs. */
export function LiveTerminal({
  run,
  terminal,
  autoFocus,
}: {
  run: RunKey
  terminal: Pick<TerminalView, 'id' | 'command' | 'exitCode'>
  autoFocus?: boolean
}) {
  const { id, command, exitCode } = terminal
  return (
    <div className="card overflow-hidden focus-within:border-busy">
      <div className="h-48 py-2 pl-3">
        <Suspense>
          <Emulator run={run} id={id} label={`Terminal of ${command}`} autoFocus={autoFocus} />
        </Suspense>
      </div>
      {exitCode === undefined && (
        <p className="border-t px-3 py-1 text-muted text-xs">Type here to answer it. Your keys are not saved.</p>
      )}
    </div>
  )
}
