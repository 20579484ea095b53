import { Button } from './button'
import { Dialog, DialogActions } from './dialog'
import { ErrorText } from './page'
import { useAction } from './use-action'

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
