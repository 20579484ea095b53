import { type SyntheticEvent, useState } from 'react'
import { messageOf } from '../../protocol/errors'

/** Wraps what a form or button does, so that it runs once at a time and its failure can be shown beside it. */
export function useAction(action: () => Promise<unknown>) {
  const [state, setState] = useState<{ pending: boolean; error?: string }>({ pending: false })

  async function run(event?: SyntheticEvent) {
    event?.preventDefault()
    if (state.pending) return
    setState({ pending: true })
    try {
      await action()
      setState({ pending: false })
    } catch (error) {
      setState({ pending: false, error: messageOf(error) })
    }
  }

  return { ...state, run }
}

/** In memory, unlike what `useKept` holds: any field in Settings may have a secret in it. */
const unsaved = new Map<string, Record<string, string>>()

/**
 * The texts of a dialog's form. Spread `bind(name)` on the field that edits one. They outlast Escape, and come back
 * when the form of this `title` opens on the same `initial`. `finish` forgets them and closes the dialog.
 */
export function useForm<Form extends Record<string, string>>(title: string, initial: Form, onClose: () => void) {
  const [key] = useState(() => JSON.stringify([title, initial]))
  const [form, setForm] = useState<Form>({ ...initial, ...unsaved.get(key) })
  function set(name: keyof Form, value: string) {
    unsaved.set(key, { ...unsaved.get(key), [name]: value })
    setForm((now) => ({ ...now, [name]: value }))
  }
  const bind = (name: keyof Form) => ({
    value: form[name],
    onChange: (event: { target: { value: string } }) => set(name, event.target.value),
  })
  function finish() {
    unsaved.delete(key)
    onClose()
  }
  return { form, set, bind, finish }
}
