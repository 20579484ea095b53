import { useEffect, useEffectEvent } from 'react'
import { isLive, type Run } from '../../../protocol/runs'
import { engine } from '../../client/client'
import { showFailure } from '../../ui/toast'

/** Places where Escape has a meaning of its own. */
const OWN_ESCAPE = '[role=dialog], [role=menu], [aria-haspopup][aria-expanded=true], [data-child-panel], input'

/** Lets Escape end a conversation's turn. Returns the same action, or null while there is no turn to end. */
export function useInterrupt(run: Run): (() => void) | null {
  const interrupt =
    isLive(run) && !run.ignoresReports && run.pause !== 'restart'
      ? () => void engine.call('interrupt', { run: run.key }).catch(showFailure)
      : null

  const onKeyDown = useEffectEvent(({ key, defaultPrevented, isComposing, target }: KeyboardEvent) => {
    if (key !== 'Escape' || defaultPrevented || isComposing) return
    if (!(target instanceof Element && target.closest(OWN_ESCAPE))) interrupt?.()
  })
  useEffect(() => {
    addEventListener('keydown', onKeyDown)
    return () => removeEventListener('keydown', onKeyDown)
  }, [])
  return interrupt
}
