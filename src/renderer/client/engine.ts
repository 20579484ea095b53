import type { ApiName, Client } from '../../protocol/api'
import type { ExportFormat } from '../../protocol/api/archive'
import type { Bridge, DesktopName, Intent } from '../../protocol/desktop'
import { follow as followClient, type IsStale } from '../../protocol/follow'
import { browserBridge } from './browser'
import { useConnection } from './socket'

declare global {
  interface Window {
    offshoot?: Bridge
  }
}

/** The page was served to a browser, and is not in the desktop window. */
export const inBrowser = !window.offshoot
const bridge = window.offshoot ?? browserBridge()

/** For leaving out controls that would only be refused. It is the engine that enforces what a device may do. */
export const useIsOwner = () => useConnection(({ welcome }) => welcome?.owner ?? !inBrowser)

async function call<Output>(name: ApiName | DesktopName, input: unknown): Promise<Output> {
  const outcome = await bridge.call(name, input)
  if ('error' in outcome) throw new Error(outcome.error)
  return outcome.value as Output
}

type Listener = Parameters<Client['subscribe']>[0]
const listeners = new Set<Listener>()
// One subscription crosses the bridge, however many components listen.
bridge.onChanges((changes) => {
  for (const listener of listeners) listener(changes)
})

/** A failed call rejects with a message that can be shown as it is. */
export const engine: Client = {
  call,
  subscribe(listener) {
    listeners.add(listener)
    return () => void listeners.delete(listener)
  },
}

export const desktop = {
  get userHome() {
    return bridge.userHome
  },
  isMac: bridge.platform === 'darwin',
  pickFolder: (title = 'Choose a project folder') => call<string | null>('pickFolder', { title }),
  pickExportFile: (title: string, format: ExportFormat) => call<string | null>('pickExportFile', { title, format }),
  pickImportFile: () => call<string | null>('pickImportFile', {}),
  openInEditor: (path: string, line?: number) => call<void>('openInEditor', { path, line }),
  openFolderIn: (path: string, app: 'editor' | 'terminal') => call<void>('openFolderIn', { path, app }),
  openExternal: (url: string) => call<void>('openExternal', { url }),
  showInFolder: (path: string) => call<void>('showInFolder', { path }),
  copyText: (text: string) => call<void>('copyText', { text }),
  takeIntents: () => call<Intent[]>('takeIntents', {}),
  onIntentsWaiting: bridge.onIntentsWaiting,
}

/** `~/code/app` for a path in the user's home folder. */
export function tildePath(path: string): string {
  const rest = path.slice(desktop.userHome.length)
  return path.startsWith(desktop.userHome) && /^($|[\\/])/.test(rest) ? `~${rest}` : path
}

export function folderName(path: string): string {
  return path.split(/[\\/]/).findLast(Boolean) ?? path
}

export type { IsStale }

/** The protocol's `follow`, on the window's engine. */
export function follow(read: () => Promise<void>, isStale: IsStale, throttleMs?: number): () => void {
  return followClient(engine, read, isStale, throttleMs)
}
