import { realpath } from 'node:fs/promises'
import { join } from 'node:path'
import { app, type BrowserWindow, dialog } from 'electron'
import type { Served } from '../protocol/api/endpoint'
import { type desktopApi, FORMAT_NAMES } from '../protocol/desktop'
import { sliceWhole } from '../protocol/text'

type Pickers = Pick<Served<typeof desktopApi>, 'pickFolder' | 'pickExportFile' | 'pickImportFile'>

function fileNameOf(title: string): string {
  const words = title.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ['conversation']
  return sliceWhole(words.join('-'), 60)
}

/** The system's own dialogs for choosing a file or folder. */
export function pickers(window: BrowserWindow): Pickers {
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
        defaultPath: join(app.getPath('downloads'), `${fileNameOf(title)}.${format}`),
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
