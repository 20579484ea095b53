import { useState } from 'react'
import { Button } from '../../ui/button'
import { ChipButton } from '../../ui/chip'
import { Popover } from '../../ui/popover'

interface Props {
  command: string | undefined
  /** An empty command takes the check away. */
  onSet: (command: string) => void
}

/** The command that must pass before the conversation counts as done. */
export function CheckChip({ command = '', onSet }: Props) {
  const [open, setOpen] = useState(false)
  // Kept while the popover is closed, so that a click beside it loses nothing.
  const [typed, setTyped] = useState<string>()
  const set = (next: string) => {
    onSet(next.trim())
    setTyped(undefined)
    setOpen(false)
  }
  const trigger = (
    <ChipButton
      title={command || 'A command that must pass before the work counts as done'}
      tone={command ? 'accent' : 'neutral'}
      className={command ? 'max-w-44' : 'bg-transparent! hover:bg-selected!'}
    >
      <span className="truncate">{command ? `Check: ${command}` : 'Check'}</span>
    </ChipButton>
  )
  return (
    <Popover side="top" label="Check" open={open} onOpenChange={setOpen} trigger={trigger} className="w-80 p-3">
      <form
        className="flex flex-col gap-2.5"
        onSubmit={(event) => {
          event.preventDefault()
          event.stopPropagation()
          set(typed ?? command)
        }}
      >
        <p className="text-muted text-sm">
          Offshoot runs this command whenever the agent finishes, and sends a failure back to it.
        </p>
        <input
          aria-label="Command that must pass"
          className="field font-mono"
          placeholder="npm test"
          spellCheck={false}
          value={typed ?? command}
          onChange={({ target }) => setTyped(target.value)}
        />
        <div className="flex justify-end gap-2">
          {command && <Button onClick={() => set('')}>Remove</Button>}
          <Button type="submit" variant="primary">
            Set
          </Button>
        </div>
      </form>
    </Popover>
  )
}
