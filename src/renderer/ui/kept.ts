import { createContext, use, useState } from 'react'

/** Names the thing that a form is about, such as a request by its run and id. */
type Subject = (string | number)[]

const PREFIX = 'kept:'
const prefixOf = (subject: Subject) => `${PREFIX}${subject.join(' ')}:`

/** Within it, `useKept` outlasts the page and a restart. */
export const KeptFor = createContext<Subject | null>(null)

/** As `useState`, for what the person enters. The value must survive JSON, and `name` be unique within the subject. */
export function useKept<Value>(name: string, initial: Value, about?: Subject): [Value, (value: Value) => void] {
  const subject = about ?? use(KeptFor)
  const key = subject && prefixOf(subject) + name
  const [value, setValue] = useState<Value>(() => JSON.parse((key && localStorage.getItem(key)) ?? 'null') ?? initial)
  function keep(next: Value) {
    setValue(next)
    if (!key) return
    if (next === null || next === undefined) localStorage.removeItem(key)
    else localStorage.setItem(key, JSON.stringify(next))
  }
  return [value, keep]
}

/** What the person made of a dialog's suggested text. It outlasts Escape, until `discard`. */
export function useKeptText(name: string, suggested: string, about: Subject) {
  const [typed, setTyped] = useKept<string | null>(name, null, about)
  const value = typed ?? suggested
  const onChange = ({ target }: { target: { value: string } }) => setTyped(target.value)
  return { value, field: { value, onChange }, discard: () => setTyped(null) }
}

function forget(isOver: (key: string) => boolean): void {
  for (const key of Object.keys(localStorage)) if (key.startsWith(PREFIX) && isOver(key)) localStorage.removeItem(key)
}

export function forgetKept(subject: Subject): void {
  forget((key) => key.startsWith(prefixOf(subject)))
}

export function forgetKeptExcept(subjects: Subject[]): void {
  forget((key) => !subjects.some((subject) => key.startsWith(prefixOf(subject))))
}
