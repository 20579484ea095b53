import { create } from 'zustand'
import { persist } from 'zustand/middleware'

export interface Draft {
  /** The agent that it rewrites. Absent for a new one. */
  name?: string
  text: string
  /** The text that the editor began with. */
  was: string
}

interface Place {
  selected: string | null
  draft: Draft | null
}

/** Where the person is on the Agents page. It is stored, so that leaving or quitting loses no draft. */
export const useAgentsPlace = create<Place>()(
  persist((): Place => ({ selected: null, draft: null }), { name: 'agents' }),
)

export const selectAgent = (selected: string) => useAgentsPlace.setState({ selected, draft: null })

export const startDraft = (text: string, name?: string) =>
  useAgentsPlace.setState((now) => ({ selected: name ?? now.selected, draft: { name, text, was: text } }))
