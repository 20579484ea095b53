import { type ComponentType, Suspense, useLayoutEffect } from 'react'
import { useQuery, whenSetupChanges } from '../client/use-query'
import { CHILD_MIN_WIDTH, ConversationPage, PAGE_MIN_WIDTH } from '../pages/conversation/conversation-page'
import { Split } from '../pages/split'
import { WelcomePage } from '../pages/welcome/welcome-page'
import { useIsPhone, useLayout } from '../state/layout'
import { type Page, useNavigation } from '../state/navigation'
import { ErrorBoundary } from '../ui/error-boundary'
import { onDemand } from '../ui/on-demand'
import { Toasts } from '../ui/toast'
import { Banners } from './banners'
import { PathDialog } from './connection'
import { ExportDialog } from './export-dialog'
import { Palette } from './search/palette'
import { ShortcutSheet } from './shortcut-sheet'
import { PhoneBar, Sidebar, SidebarRail } from './sidebar/sidebar'

const PAGES: Record<Page, ComponentType> = {
  new: WelcomePage,
  conversation: ConversationPage,
  'needs-you': onDemand(async () => (await import('../pages/needs-you/needs-you-page')).NeedsYouPage),
  agents: onDemand(async () => (await import('../pages/agents/agents-page')).AgentsPage),
  usage: onDemand(async () => (await import('../pages/usage/usage-page')).UsagePage),
  settings: onDemand(async () => (await import('../pages/settings/settings-page')).SettingsPage),
}

function useTheme(): void {
  const theme = useQuery('settings', {}, whenSetupChanges).data?.settings.theme
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme && theme !== 'system' ? theme : ''
  }, [theme])
}

function CurrentPage() {
  const page = useNavigation((now) => now.page)
  const Shown = PAGES[page]
  return (
    <main className="flex min-h-0 flex-1 flex-col">
      <Banners />
      <ErrorBoundary key={page}>
        <Suspense>
          <Shown />
        </Suspense>
      </ErrorBoundary>
    </main>
  )
}

function Overlay() {
  const overlay = useLayout((now) => now.overlay)
  if (overlay === 'search') return <Palette />
  if (overlay === 'shortcuts') return <ShortcutSheet />
  return overlay && <ExportDialog run={overlay.export} />
}

export function App() {
  const isPhone = useIsPhone()
  const sidebarHidden = useLayout((now) => (isPhone ? !now.drawerOpen : now.sidebarHidden))
  useTheme()
  return (
    <ErrorBoundary>
      <div className="flex h-full">
        {sidebarHidden && !isPhone && <SidebarRail />}
        <Split
          panel={!sidebarHidden && <Sidebar />}
          edge="left"
          width="sidebarWidth"
          minWidth={190}
          minRest={PAGE_MIN_WIDTH + CHILD_MIN_WIDTH + 1}
          label="Width of the left panel"
        >
          {isPhone && <PhoneBar />}
          <CurrentPage />
        </Split>
      </div>
      <Overlay />
      <PathDialog />
      <Toasts />
    </ErrorBoundary>
  )
}
