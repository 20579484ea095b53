import type { ComponentProps } from 'react'
import type { Run } from '../../../protocol/runs'
import { navigate } from '../../state/navigation'
import { focusPanel } from './focus'

/** Opens a conversation in the middle, or a child beside its conversation. */
export function RunLink({
  run,
  className = 'font-medium text-accent',
  onClick,
  ...props
}: { run: Pick<Run, 'key' | 'conversation'> } & ComponentProps<'a'>) {
  return (
    <a
      href={`#${run.key}`}
      draggable={false}
      className={`rounded-sm hover:underline ${className}`}
      onClick={(event) => {
        event.preventDefault()
        navigate.toRun(run.conversation, run.key)
        const byKeyboard = event.detail === 0
        if (byKeyboard && run.key !== run.conversation) focusPanel()
        onClick?.(event)
      }}
      {...props}
    />
  )
}
