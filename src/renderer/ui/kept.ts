import { createContext, use, useState } from 'react'

/** Names the thing that a form is about, such as a request by its run and id. */
type Subject = (string | number)[]

const PREFIX = 'kept:'
const prefixOf = (subject: Subject) => `${PREFIX}${subject.join(' ')}:`

/** Within it, `useKept` outlasts the page and a restart. */
export const KeptFor = createContext<Subject | null>(null)

/** As `useState`, for what the person enters. The value must survive JSON, and `name` be unique within the subject. */
export function useKept<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  const subject = use(KeptFor)
  const key = subject && prefixOf(subject) + name
  const [value, setValue] = useState<Value>(() => JSON.parse((key && localStorage.getItem(key)) ?? 'null') ?? initial)
  function keep(next: Value) {
    setValue(next)
    if (key) localStorage.setItem(key, JSON.stringify(next ?? null))
  }
  return [value, keep]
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
