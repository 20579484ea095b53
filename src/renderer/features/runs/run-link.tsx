import type { ComponentProps, KeyboardEvent } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import { navigate, useNavigation } from '../../state/navigation'

/** Takes the keyboard into the panel that is about to open, which may be hundreds of tab stops away. */
function focusPanel(): void {
  requestAnimationFrame(() =>
    document.querySelector<HTMLElement>('[data-child-panel] [role=tab][aria-selected=true]')?.focus(),
  )
}

/** Escape closes the panel and goes back to the child's link, unless something in the panel had a use for the key. */
export function closeOnEscape({ key, defaultPrevented, nativeEvent, currentTarget, target }: KeyboardEvent): void {
  // A dialog that the panel opens is drawn elsewhere, but its keys bubble to here too.
  const inside = currentTarget.contains(target as Node)
  if (key !== 'Escape' || defaultPrevented || nativeEvent.isComposing || !inside) return
  const { child } = useNavigation.getState()
  navigate.closeChild()
  requestAnimationFrame(() => document.querySelector<HTMLElement>(`a[href="#${child}"]`)?.focus())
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
