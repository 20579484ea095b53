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

/** The texts of a form. Spread `bind(name)` on the field that edits one. */
export function useForm<Form extends Record<string, string>>(initial: Form) {
  const [form, setForm] = useState(initial)
  const set = (name: keyof Form, value: string) => setForm((now) => ({ ...now, [name]: value }))
  const bind = (name: keyof Form) => ({
    value: form[name],
    onChange: (event: { target: { value: string } }) => set(name, event.target.value),
  })
  return { form, set, bind }
}
