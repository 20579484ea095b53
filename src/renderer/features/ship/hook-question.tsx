import { useState } from 'react'
import type { HookQuestion, UnlessAsked } from '../../../protocol/branches'
import { showInvisible } from '../../../protocol/text'
import { Button } from '../../ui/button'
import { Dialog, DialogActions } from '../../ui/dialog'

/** `guarded` makes a call that may run hooks, and asks the person if the engine says so. It gives undefined if they decline. */
export function useHookQuestion() {
  const [open, setOpen] = useState<HookQuestion & { answer: (yes: boolean) => void }>()

  async function guarded<Done extends object>(act: (approved?: string) => Promise<UnlessAsked<Done>>) {
    let outcome = await act()
    while ('ask' in outcome) {
      const { ask } = outcome
      const agreed = await new Promise<boolean>((answer) => setOpen({ ...ask, answer }))
      setOpen(undefined)
      if (!agreed) return undefined
      outcome = await act(ask.digest)
    }
    return outcome
  }

  const question = open && (
    <Dialog
      title="Run a hook that an agent may have changed?"
      description="Git would run this as you, outside the sandbox."
      className="w-[600px]"
      onClose={() => open.answer(false)}
    >
      {open.files.map(({ path, why, text }) => (
        <div key={path + why} className="flex flex-col gap-1">
          <p className="wrap-anywhere">
            <span className="font-mono">{showInvisible(path)}</span> {why}.
          </p>
          {text && <pre className="card wrap-anywhere whitespace-pre-wrap p-2 text-sm">{showInvisible(text)}</pre>}
        </div>
      ))}
      <DialogActions>
        <Button onClick={() => open.answer(false)}>Cancel</Button>
        <Button variant="danger" onClick={() => open.answer(true)}>
          Run it
        </Button>
      </DialogActions>
    </Dialog>
  )
  return { guarded, question }
}
