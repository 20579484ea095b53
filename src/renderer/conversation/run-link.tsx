import type { ComponentProps } from 'react'
import type { Run } from '../../protocol/runs'
import { navigate } from '../app/navigation'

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
        onClick?.(event)
      }}
      {...props}
    />
  )
}
