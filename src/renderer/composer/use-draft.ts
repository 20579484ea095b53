import { create } from 'zustand'
import type { ApiInput } from '../../protocol/api'

export type Attachment = NonNullable<ApiInput<'send'>['images']>[number]

export interface Draft {
  text: string
  images: Attachment[]
}

/** Longer text, like images, lasts only as long as the window: storage is small, and written at every key. */
const MAX_STORED = 200_000

const useDrafts = create<Record<string, Draft>>(() => ({}))
const storageKey = (key: string) => `draft:${key}`
const stored = (key: string): Draft => ({ text: localStorage.getItem(storageKey(key)) ?? '', images: [] })

/** Unsent input, kept across pages and, if `durable`, across restarts. The setter works after unmounting too. */
export function useDraft(key: string, { durable = true } = {}) {
  const draft = useDrafts((drafts) => drafts[key]) ?? stored(key)

  function change(patch: Partial<Draft> | ((draft: Draft) => Partial<Draft>)) {
    const before = useDrafts.getState()[key] ?? stored(key)
    const after = { ...before, ...(typeof patch === 'function' ? patch(before) : patch) }
    useDrafts.setState({ [key]: after })
    if (durable && after.text && after.text.length <= MAX_STORED) localStorage.setItem(storageKey(key), after.text)
    else localStorage.removeItem(storageKey(key))
  }
  return [draft, change] as const
}
