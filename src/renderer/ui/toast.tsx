import { Toast } from '@base-ui/react/toast'
import { CircleAlert, CircleCheck, X } from 'lucide-react'
import { messageOf } from '../../protocol/errors'
import { desktop, tildePath } from '../client/engine'
import { Button, IconButton } from './button'

const manager = Toast.createToastManager()

/** Tells the person why an action failed: `engine.call('stop', { run }).catch(showFailure)`. */
export function showFailure(error: unknown): void {
  const description = messageOf(error)
  manager.add({ id: description, description, timeout: 12_000 })
}

export function showDone(description: string): void {
  manager.add({ id: description, type: 'done', description, timeout: 6000 })
}

/** Says that a file was written, and offers to show it. */
export function showSaved(file: string): void {
  const actionProps = { onClick: () => desktop.showInFolder(file).catch(showFailure), children: 'Show' }
  manager.add({ id: file, type: 'saved', description: `Saved ${tildePath(file)}`, timeout: 8000, actionProps })
}

function ToastList() {
  return Toast.useToastManager().toasts.map((toast) => (
    <Toast.Root
      key={toast.id}
      toast={toast}
      aria-label={toast.type === 'saved' ? 'Saved' : toast.type ? 'Done' : 'Problem'}
      swipeDirection={[]}
      className="popup flex items-start gap-2.5 p-3 data-ending-style:hidden data-limited:hidden"
    >
      {toast.type ? (
        <CircleCheck size={15} aria-hidden className="mt-0.5 shrink-0 text-accent" />
      ) : (
        <CircleAlert size={15} aria-hidden className="mt-0.5 shrink-0 text-danger" />
      )}
      <Toast.Description className="wrap-anywhere max-h-40 flex-1 overflow-y-auto whitespace-pre-wrap" />
      <Toast.Action render={<Button className="-my-[3px]" />} />
      <IconButton icon={X} label="Dismiss" className="-m-0.5" onClick={() => manager.close(toast.id)} />
    </Toast.Root>
  ))
}

export function Toasts() {
  return (
    <Toast.Provider toastManager={manager}>
      <Toast.Portal>
        <Toast.Viewport className="fixed top-24 phone:top-auto right-4 phone:bottom-32 z-10 flex w-96 max-w-[calc(100vw-2rem)] flex-col gap-2 outline-none">
          <ToastList />
        </Toast.Viewport>
      </Toast.Portal>
    </Toast.Provider>
  )
}
