import { useState } from 'react'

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
