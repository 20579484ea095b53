import { create } from 'zustand'
import { persist } from 'zustand/middleware'
import type { RunKey } from '../../protocol/ids'

export type Page = 'new' | 'conversation' | 'needs-you' | 'agents' | 'usage' | 'settings'
export type SettingsSection =
  'models' | 'permissions' | 'execution' | 'plugins' | 'mcp' | 'external' | 'machines' | 'remote' | 'appearance'
type UsageScope = 'conversation' | 'project' | 'all'

interface Navigation {
  page: Page
  /** The latest one opened. It stays while another page shows. */
  conversation: RunKey | null
  /** The run in the right-hand panel, with those that back and forward lead to, nearest last. */
  child: RunKey | null
  back: RunKey[]
  forward: RunKey[]
  /** Review is open beside the conversation. An open child covers it. */
  reviewing: boolean
  /** The transcript of `run` scrolls to this message, then calls `navigate.revealed`. */
  reveal: { run: RunKey; message: number } | null
  /** Where a new conversation starts. */
  project: string | null
  /** Newest first. */
  recentProjects: string[]
  settingsSection: SettingsSection
  usageScope: UsageScope
}

const NO_CHILD = { child: null, back: [], forward: [] }
const RECENT_PROJECTS = 8

/** Where the person is. It survives a reload and a restart. Change it through `navigate`. */
export const useNavigation = create<Navigation>()(
  persist(
    (): Navigation => ({
      page: 'new',
      conversation: null,
      ...NO_CHILD,
      reviewing: false,
      reveal: null,
      project: null,
      recentProjects: [],
      settingsSection: 'models',
      usageScope: 'all',
    }),
    { name: 'navigation', partialize: ({ reveal: _, ...kept }) => kept },
  ),
)

/** The project whose agents, plugins and servers show beside the user's own, as the input of a query. */
export function useProjectScope(): { project?: string } {
  return { project: useNavigation((now) => now.project ?? undefined) }
}

const set = useNavigation.setState

export const navigate = {
  toPage: (page: Exclude<Page, 'conversation'>) => set({ page, usageScope: 'all' }),

  toUsage: (usageScope: UsageScope) => set({ page: 'usage', usageScope }),

  toSettings: (settingsSection: SettingsSection) => set({ page: 'settings', settingsSection }),

  /** Closes the right panel, unless this conversation was already the open one. */
  toConversation: (conversation: RunKey) =>
    set((now) => ({
      page: 'conversation',
      conversation,
      ...(now.conversation !== conversation && { ...NO_CHILD, reviewing: false }),
    })),

  /** Shows any run from any page: a conversation in the middle, a child beside its conversation. */
  toRun(conversation: RunKey, run: RunKey, message?: number) {
    navigate.toConversation(conversation)
    if (run !== conversation) navigate.openChild(run)
    if (message !== undefined) set({ reveal: { run, message } })
  },

  revealed: () => set({ reveal: null }),

  /** Opens a child of the conversation that is showing. */
  openChild: (run: RunKey) =>
    set(({ child, back }) => (child === run ? {} : { child: run, back: child ? [...back, child] : [], forward: [] })),

  closeChild: () => set(NO_CHILD),

  toggleReview: () => set(({ child, reviewing }) => ({ ...NO_CHILD, reviewing: Boolean(child) || !reviewing })),

  childBack: () =>
    set(({ child, back, forward }) =>
      child && back.length > 0 ? { child: back.at(-1), back: back.slice(0, -1), forward: [...forward, child] } : {},
    ),

  childForward: () =>
    set(({ child, back, forward }) =>
      child && forward.length > 0
        ? { child: forward.at(-1), back: [...back, child], forward: forward.slice(0, -1) }
        : {},
    ),

  chooseProject: (project: string) =>
    set(({ recentProjects }) => ({
      project,
      recentProjects: [project, ...recentProjects.filter((other) => other !== project)].slice(0, RECENT_PROJECTS),
    })),

  /** Leaves a conversation that is gone or cannot be shown. */
  forgetConversation: () =>
    set(({ page }) => ({ page: page === 'conversation' ? 'new' : page, conversation: null, ...NO_CHILD })),
}
