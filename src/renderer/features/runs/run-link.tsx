import type { ComponentProps } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import { navigate, useNavigation } from '../../state/navigation'

/** Takes the keyboard into the panel that is about to open, which may be hundreds of tab stops away. */
function focusPanel(): void {
  requestAnimationFrame(() =>
    document.querySelector<HTMLElement>('[data-child-panel] [role=tab][aria-selected=true]')?.focus(),
  )
}

/** Closes the panel, and goes back to the child's link unless the person is writing elsewhere. */
export function leavePanel(): void {
  const writing = document.activeElement?.matches('textarea:not([data-child-panel] *)')
  const { child } = useNavigation.getState()
  navigate.closeChild()
  if (!writing) requestAnimationFrame(() => document.querySelector<HTMLElement>(`a[href="#${child}"]`)?.focus())
}

/** Opens a conversation in the middle, or a child beside its conversation. */
export function RunLink({
  run,
  className = 'font-medium text-accent',
  onClick,
  ...props
}: { run: Pick<RunView, 'key' | 'conversation'> } & ComponentProps<'a'>) {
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
