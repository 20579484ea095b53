import { del, get, set } from 'idb-keyval'
import { useEffect, useState } from 'react'
import { create } from 'zustand'
import type { ApiInput } from '../../protocol/api'
import { type AttachedFile, splitFiles, withFiles } from '../../protocol/attached-files'
import type { RunKey } from '../../protocol/ids'
import type { Image } from '../../protocol/messages'
import { engine } from '../client/engine'
import { showFailure } from '../ui/toast'

export type AttachedImage = NonNullable<ApiInput<'send'>['images']>[number]
export type Attachment = AttachedImage | AttachedFile

interface Draft {
  text: string
  attachments: Attachment[]
}

/** A draft as the engine takes it. */
export interface Outgoing {
  text: string
  images: AttachedImage[]
}

export function toOutgoing({ text, attachments }: Draft): Outgoing {
  const files = attachments.filter((each) => 'name' in each)
  return { text: withFiles(text, files), images: attachments.filter((each) => 'data' in each) }
}

/** Longer text lasts only as long as the window: its storage is small, and written at every key. */
const MAX_STORED = 200_000

const useDrafts = create<Record<string, Draft>>(() => ({}))
const restored = new Set<string>()
const storageKey = (key: string) => `draft:${key}`
const stored = (key: string): Draft => ({ text: localStorage.getItem(storageKey(key)) ?? '', attachments: [] })
const current = (key: string) => useDrafts.getState()[key] ?? stored(key)

/** Text is there for the first paint. Attachments are large, so they live in IndexedDB and follow. */
async function restoreAttachments(key: string): Promise<void> {
  if (restored.has(key)) return
  restored.add(key)
  const attachments = await get<Attachment[]>(storageKey(key))
  if (attachments && current(key).attachments.length === 0)
    useDrafts.setState({ [key]: { ...current(key), attachments } })
}

function save(key: string, before: Draft, { text, attachments }: Draft): void {
  const name = storageKey(key)
  if (text && text.length <= MAX_STORED) localStorage.setItem(name, text)
  else localStorage.removeItem(name)
  if (attachments !== before.attachments)
    (attachments.length > 0 ? set(name, attachments) : del(name)).catch(showFailure)
}

function update(key: string, patch: Partial<Draft>): void {
  const before = current(key)
  const after = { ...before, ...patch }
  useDrafts.setState({ [key]: after })
  save(key, before, after)
}

/** Puts a message that did not go out back into its box, in front of whatever was typed since. */
export function returnToBox(key: string, { text, images = [] }: { text: string; images?: Image[] }): void {
  const { words, files } = splitFiles(text)
  const typed = current(key)
  update(key, {
    text: typed.text ? `${words}\n${typed.text}` : words,
    attachments: [...(images as AttachedImage[]), ...files, ...typed.attachments],
  })
  document.querySelector<HTMLElement>(`textarea[data-draft="${CSS.escape(key)}"]`)?.focus()
}

/** Unsent input, kept across pages and restarts. The setter works after unmounting too. */
export function useDraft(key: string) {
  const draft = useDrafts((drafts) => drafts[key]) ?? stored(key)
  useEffect(() => {
    restoreAttachments(key).catch(showFailure)
  }, [key])

  function change(patch: Partial<Draft> | ((draft: Draft) => Partial<Draft>)) {
    update(key, typeof patch === 'function' ? patch(current(key)) : patch)
  }
  return [draft, change] as const
}

/** As `useState`, for a choice that is sent with a draft, such as its budget. It comes back wherever the draft's words do. */
export function useDraftChoice<Value>(key: string, name: string, initial: Value) {
  const slot = `${storageKey(key)}:${name}`
  const [value, setValue] = useState<Value>(() => {
    const saved = current(key).text && localStorage.getItem(slot)
    return saved ? JSON.parse(saved) : initial
  })
  useEffect(() => {
    if (value === undefined) localStorage.removeItem(slot)
    else localStorage.setItem(slot, JSON.stringify(value))
  }, [slot, value])
  return [value, setValue] as const
}

const sent = new EventTarget()

/** Makes a call that adds to a run's history, and takes that run's transcript to its end. */
export async function callAndShow<N extends 'send' | 'compact'>(name: N, input: ApiInput<N> & { run: RunKey }) {
  await engine.call(name, input)
  sent.dispatchEvent(new Event(input.run))
}

/** Returns the function that unsubscribes. */
export function onSent(run: RunKey, listener: () => void): () => void {
  sent.addEventListener(run, listener)
  return () => sent.removeEventListener(run, listener)
}
