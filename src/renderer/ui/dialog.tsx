import { Dialog as Base } from '@base-ui/react/dialog'
import { X } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { Button, IconButton } from './button'
import { useAction } from './forms'
import { ErrorText } from './page'

interface ModalProps {
  onClose: () => void
  /** Must set a width. */
  className: string
  children: ReactNode
  'aria-label'?: string
  /** A click beside it does not close it. */
  holdsInput?: boolean
  onInput?: () => void
  initialFocus?: Base.Popup.Props['initialFocus']
}

/** A bare modal surface, open for as long as it is rendered. It starts near the top, and higher still if it is tall. */
export function Modal({ onClose, className, holdsInput, ...props }: ModalProps) {
  return (
    <Base.Root open onOpenChange={onClose} disablePointerDismissal={holdsInput}>
      <Base.Portal>
        <Base.Backdrop className="fixed inset-0 bg-scrim" />
        <Base.Popup
          className={`popup fixed top-[12vh] left-1/2 flex max-h-[76vh] max-w-[92vw] -translate-x-1/2 translate-y-[min(0px,38vh-50%)] flex-col [@media(height<700px)]:max-h-[92vh] ${className}`}
          {...props}
        />
      </Base.Portal>
    </Base.Root>
  )
}

interface DialogProps {
  title: string
  description?: ReactNode
  onClose: () => void
  /** Replaces the default width. */
  className?: string
  children: ReactNode
}

/** Open for as long as it is rendered. Focus starts on the first control among `children`. */
export function Dialog({ title, description, onClose, className = 'w-[440px]', children }: DialogProps) {
  const [holdsInput, setHoldsInput] = useState(false)
  return (
    <Modal
      onClose={onClose}
      holdsInput={holdsInput}
      onInput={() => setHoldsInput(true)}
      className={`gap-3 overflow-y-auto p-5 phone:p-4 ${className}`}
    >
      <div className="pr-6">
        <Base.Title className="wrap-anywhere font-semibold text-[15px]">{title}</Base.Title>
        {description && <Base.Description className="wrap-anywhere mt-1 text-muted">{description}</Base.Description>}
      </div>
      {children}
      <IconButton icon={X} label="Close" className="absolute top-4 right-4" onClick={onClose} />
    </Modal>
  )
}

export function DialogActions({ children }: { children: ReactNode }) {
  return <div className="mt-1 flex flex-wrap justify-end gap-2">{children}</div>
}

interface FormActionsProps {
  /** The word on the button that submits. */
  verb: string
  /** From `useAction`. */
  action: { pending: boolean; error?: string }
  disabled?: boolean
  danger?: boolean
  onCancel: () => void
}

/** The end of a form in a dialog: why it failed, Cancel, and the button that submits it. */
export function FormActions({ verb, action, disabled, danger, onCancel }: FormActionsProps) {
  return (
    <>
      <ErrorText>{action.error}</ErrorText>
      <DialogActions>
        <Button onClick={onCancel}>Cancel</Button>
        <Button type="submit" variant={danger ? 'danger' : 'primary'} disabled={disabled} aria-busy={action.pending}>
          {verb}
        </Button>
      </DialogActions>
    </>
  )
}

interface ConfirmDialogProps {
  title: string
  description: string
  /** The word on the button that goes ahead. */
  verb: string
  onConfirm: () => Promise<unknown>
  onClose: () => void
}

/** Asks before something that cannot be undone. Focus starts on Cancel. */
export function ConfirmDialog({ verb, onConfirm, ...dialog }: ConfirmDialogProps) {
  const confirm = useAction(() => onConfirm().then(dialog.onClose))
  return (
    <Dialog {...dialog}>
      <ErrorText>{confirm.error}</ErrorText>
      <DialogActions>
        <Button onClick={dialog.onClose}>Cancel</Button>
        <Button variant="danger" onClick={confirm.run}>
          {verb}
        </Button>
      </DialogActions>
    </Dialog>
  )
}
