import { z } from 'zod'
import type { ApiName, Changes } from './api'
import { EXPORT_FORMATS, type ExportFormat } from './api/archive'
import { returns } from './api/endpoint'
import { messageOf, Refusal } from './errors'
import type { RunKey } from './ids'
import { sliceWhole } from './text'

/** What the menu, the shortcuts and the palette can ask of the window. Each key goes with Ctrl, or ⌘ on macOS. */
export const COMMANDS = {
  'new-conversation': { title: 'New conversation', key: 'N' },
  'open-folder': { title: 'Open folder…', key: 'O' },
  export: { title: 'Export the conversation…', key: 'E' },
  import: { title: 'Import a conversation…', key: null },
  search: { title: 'Search', key: 'K' },
  'needs-you': { title: 'Needs you', key: 'J' },
  'previous-conversation': { title: 'Previous conversation', key: 'PageUp' },
  'next-conversation': { title: 'Next conversation', key: 'PageDown' },
  agents: { title: 'Agents', key: null },
  usage: { title: 'Usage', key: 'U' },
  settings: { title: 'Settings', key: ',' },
  'toggle-sidebar': { title: 'Show or hide the left panel', key: 'B' },
  shortcuts: { title: 'Keyboard shortcuts', key: '/' },
} as const
export type Command = keyof typeof COMMANDS

/** Something that happened outside the page and that the page should act on. */
export type Intent =
  | { kind: 'command'; command: Command }
  | { kind: 'project'; path: string }
  | { kind: 'conversation'; run: RunKey }
  | { kind: 'problem'; message: string }
  /** The page keeps crashing, so it must not reopen what it last showed. */
  | { kind: 'start-afresh' }

export const FORMAT_NAMES: Record<ExportFormat, string> = { html: 'HTML', md: 'Markdown', json: 'JSON' }

export function exportFileName(title: string, format: ExportFormat): string {
  const words = title.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ['conversation']
  return `${sliceWhole(words.join('-'), 60)}.${format}`
}

const nothing = z.object({})

/** What the shell does for the page, beside passing on the engine's calls. */
export const desktopApi = {
  /** Each of these three gives null if the person cancels. */
  pickFolder: returns<string | null>('owner')(z.object({ title: z.string() })),
  pickExportFile: returns<string | null>('owner')(z.object({ title: z.string(), format: z.enum(EXPORT_FORMATS) })),
  pickImportFile: returns<string | null>('owner')(nothing),
  openExternal: returns('owner')(
    z.object({ url: z.url({ protocol: /^(https?|mailto)$/, error: 'Only web and mail links can be opened.' }) }),
  ),
  /** Shows a file in the file manager. It is never opened, since opening can run it. */
  showInFolder: returns('owner')(z.object({ path: z.string().min(1) })),
  /** Opens an absolute path in the user's editor. If none is found, it shows the file in the file manager. */
  openInEditor: returns('owner')(z.object({ path: z.string().min(1), line: z.int().min(0).optional() })),
  /** Opens a folder as a project in the user's editor, or in their terminal. */
  openFolderIn: returns('owner')(z.object({ path: z.string().min(1), app: z.enum(['editor', 'terminal']) })),
  copyText: returns('owner')(z.object({ text: z.string() })),
  /** Hands over the intents that are waiting, each once. */
  takeIntents: returns<Intent[]>('owner')(nothing),
}
export type DesktopName = keyof typeof desktopApi

/** Electron garbles a rejection's message on its way to the page, so a failure travels as a value. */
export type Outcome = { value: unknown } | { error: string }

export async function outcomeOf(work: () => unknown): Promise<Outcome> {
  try {
    return { value: await work() }
  } catch (error) {
    if (error instanceof Refusal) return { error: error.message }
    console.error(error)
    return { error: `Something went wrong: ${messageOf(error)}` }
  }
}

/** What the preload script puts on `window.offshoot`. Each `on…` returns the function that unsubscribes. */
export interface Bridge {
  userHome: string
  platform: string
  call(name: ApiName | DesktopName, input: unknown): Promise<Outcome>
  onChanges(listener: (changes: Changes) => void): () => void
  onIntentsWaiting(listener: () => void): () => void
}
