import { create } from 'zustand'
import { persist } from 'zustand/middleware'
import type { RunKey } from '../../protocol/ids'

interface Layout {
  sidebarHidden: boolean
  /** In pixels, as the person last dragged them. */
  sidebarWidth: number
  childWidth: number
  overlay: 'search' | 'shortcuts' | { export: RunKey } | null
}

export const useLayout = create<Layout>()(
  persist((): Layout => ({ sidebarHidden: false, sidebarWidth: 250, childWidth: 400, overlay: null }), {
    name: 'layout',
    partialize: ({ overlay: _, ...kept }) => kept,
  }),
)

export const closeOverlay = () => useLayout.setState({ overlay: null })
