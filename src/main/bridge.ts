import { realpath } from 'node:fs/promises'
import { join } from 'node:path'
import { app, type BrowserWindow, clipboard, dialog, type IpcMainInvokeEvent, ipcMain, shell } from 'electron'
import type { Engine } from '../engine/app/engine'
import { type ApiInput, type ApiName, api } from '../protocol/api'
import type { Served } from '../protocol/api/endpoint'
import { CHANNELS } from '../protocol/channels'
import { type DesktopName, desktopApi, exportFileName, FORMAT_NAMES, outcomeOf } from '../protocol/desktop'
import { Refusal } from '../protocol/errors'
import type { AppWindow } from './app-window'
import { openFolderIn, openInEditor } from './editor'
import { isOurs } from './lock-down'

type Pickers = Pick<Served<typeof desktopApi>, 'pickFolder' | 'pickExportFile' | 'pickImportFile'>

/** The system's own dialogs for choosing a file or folder. */
function pickers(window: BrowserWindow): Pickers {
  return {
    async pickFolder({ title }) {
      const { canceled, filePaths } = await dialog.showOpenDialog(window, {
        title,
        properties: ['openDirectory', 'createDirectory'],
      })
      return canceled || !filePaths[0] ? null : realpath(filePaths[0])
    },
    async pickExportFile({ title, format }) {
      const { canceled, filePath } = await dialog.showSaveDialog(window, {
        title: 'Export the conversation',
        defaultPath: join(app.getPath('downloads'), exportFileName(title, format)),
        filters: [{ name: FORMAT_NAMES[format], extensions: [format] }],
        properties: ['createDirectory', 'showOverwriteConfirmation'],
      })
      return canceled ? null : filePath
    },
    async pickImportFile() {
      const { canceled, filePaths } = await dialog.showOpenDialog(window, {
        title: 'Import a conversation',
        filters: [{ name: FORMAT_NAMES.json, extensions: ['json'] }],
        properties: ['openFile'],
      })
      return canceled ? null : (filePaths[0] ?? null)
    },
  }
}

function desktopCalls(engine: Engine, window: AppWindow): Served<typeof desktopApi> {
  return {
    ...pickers(window.native),
    openExternal: ({ url }) => shell.openExternal(url),
    showInFolder: ({ path }) => shell.showItemInFolder(path),
    openInEditor: async ({ path, line }) => openInEditor(await engine.commandEnvironment(), path, line),
    openFolderIn: async ({ path, app }) => openFolderIn(await engine.commandEnvironment(), path, app),
    copyText: ({ text }) => clipboard.writeText(text),
    takeIntents: () => window.takeIntents(),
  }
}

/** The page's only way out: calls in, and word of changes back. Returns the function that stops the latter. */
export function serveBridge(engine: Engine, window: AppWindow): () => void {
  const desktop = desktopCalls(engine, window)

  function isFromPage({ sender, senderFrame }: IpcMainInvokeEvent): boolean {
    return sender === window.native.webContents && senderFrame === sender.mainFrame && isOurs(senderFrame.url)
  }

  function dispatch(name: string, input: unknown): unknown {
    // The engine checks its own inputs.
    if (Object.hasOwn(api, name)) return engine.call(name as ApiName, input as ApiInput<ApiName>)
    if (!Object.hasOwn(desktopApi, name)) throw new Refusal(`There is no call named "${name}".`)
    const parsed = desktopApi[name as DesktopName].input.safeParse(input)
    if (!parsed.success) throw new Refusal(parsed.error.issues[0]?.message)
    return desktop[name as DesktopName](parsed.data as never)
  }

  ipcMain.handle(CHANNELS.call, (event, name: unknown, input: unknown) =>
    outcomeOf(() => {
      if (!isFromPage(event)) throw new Refusal("Only Offshoot's own page can make calls.")
      return dispatch(String(name), input)
    }),
  )

  return engine.subscribe((changes) => window.send(CHANNELS.changes, changes))
}
