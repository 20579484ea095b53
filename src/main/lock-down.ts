import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { app, session } from 'electron'

const devServer = app.isPackaged ? undefined : process.env.ELECTRON_RENDERER_URL

export const PAGE_URL = devServer
  ? new URL(devServer).href
  : pathToFileURL(join(import.meta.dirname, '../renderer/index.html')).href

/** Whether an address belongs to the page: its own folder, or the development server with its socket. */
export function isOurs(address: string): boolean {
  const url = new URL(address)
  const folder = new URL('.', PAGE_URL)
  return url.host === folder.host && decodeURI(url.pathname).startsWith(decodeURI(folder.pathname))
}

/** The page shows text from models, so it can load nothing but its own files, go nowhere, and use no device. */
export function lockDown(): void {
  const { defaultSession } = session
  // With no language, Chromium downloads no dictionary.
  defaultSession.setSpellCheckerLanguages([])
  defaultSession.setSpellCheckerEnabled(false)
  defaultSession.setPermissionCheckHandler(() => false)
  defaultSession.setPermissionRequestHandler((_contents, _permission, decide) => decide(false))
  defaultSession.webRequest.onBeforeRequest(({ url }, decide) =>
    decide({ cancel: !(url.startsWith('devtools:') || isOurs(url)) }),
  )

  app.on('web-contents-created', (_event, contents) => {
    contents.setWindowOpenHandler(() => ({ action: 'deny' }))
    contents.on('will-navigate', (event) => {
      // Reloading counts as a navigation.
      if (event.url !== contents.getURL()) event.preventDefault()
    })
  })
}
