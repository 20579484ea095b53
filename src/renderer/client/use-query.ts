import { useEffect, useEffectEvent, useState } from 'react'
import type { ApiInput, ApiName, ApiOutput } from '../../protocol/api'
import { messageOf } from '../../protocol/errors'
import { engine, follow, type IsStale } from './engine'

/** Both are undefined until the first answer. A failed refresh keeps the last `data`. */
export interface Query<Data> {
  data?: Data
  error?: string
}

interface Options {
  throttleMs?: number
  /** Go on showing the answer for the previous input until the new one arrives. */
  keepPrevious?: boolean
  /** Also read when the person comes back to the window, for what they can change elsewhere. */
  onFocus?: boolean
}

export { whenSetupChanges, whenTreesChange } from '../../protocol/follow'

/** Reads from the engine and keeps the answer fresh. `input` is compared by value; null reads nothing. */
export function useQuery<N extends ApiName>(
  name: N,
  input: ApiInput<N> | null,
  isStale: IsStale,
  { throttleMs, keepPrevious, onFocus }: Options = {},
): Query<ApiOutput<N>> {
  const key = input && JSON.stringify(input)
  const [answer, setAnswer] = useState<Query<ApiOutput<N>> & { key?: string }>({})
  const isStaleNow = useEffectEvent(isStale)

  useEffect(() => {
    if (!key) return
    let current = true
    const read = () =>
      engine.call(name, JSON.parse(key)).then(
        (data) => {
          if (current) setAnswer({ key, data })
        },
        (error) => {
          if (current) setAnswer((last) => ({ ...(last.key === key && last), key, error: messageOf(error) }))
        },
      )
    const stop = follow(read, (changes) => isStaleNow(changes), throttleMs)
    if (onFocus) addEventListener('focus', read)
    return () => {
      current = false
      removeEventListener('focus', read)
      stop()
    }
  }, [name, key, throttleMs, onFocus])

  return answer.key === key || (key && keepPrevious) ? answer : {}
}
