import { useSyncExternalStore } from 'react'
import { create } from 'zustand'
import { persist } from 'zustand/middleware'
import type { RunKey } from '../../protocol/ids'
import { useNavigation } from './navigation'

interface Layout {
  sidebarHidden: boolean
  /** On a phone the left panel covers the page, until the person goes somewhere. */
  drawerOpen: boolean
  /** In pixels, as the person last dragged them. */
  sidebarWidth: number
  childWidth: number
  reviewWidth: number
  splitDiffs: boolean
  overlay: 'search' | 'shortcuts' | { export: RunKey } | null
}

export const useLayout = create<Layout>()(
  persist(
    (): Layout => ({
      sidebarHidden: false,
      drawerOpen: false,
      sidebarWidth: 250,
      childWidth: 400,
      reviewWidth: 760,
      splitDiffs: false,
      overlay: null,
    }),
    {
      name: 'layout',
      partialize: ({ overlay: _, drawerOpen: __, ...kept }) => kept,
    },
  ),
)

useNavigation.subscribe(() => useLayout.getState().drawerOpen && useLayout.setState({ drawerOpen: false }))

/** Too narrow for panels side by side. The `phone:` variant in styles.css has the same width. */
const phone = matchMedia('(width < 860px)')

function onPhoneChange(listener: () => void): () => void {
  phone.addEventListener('change', listener)
  return () => phone.removeEventListener('change', listener)
}

export const useIsPhone = () => useSyncExternalStore(onPhoneChange, () => phone.matches)

export function toggleSidebar(): void {
  useLayout.setState((now) => (phone.matches ? { drawerOpen: !now.drawerOpen } : { sidebarHidden: !now.sidebarHidden }))
}

export const closeOverlay = () => useLayout.setState({ overlay: null })
