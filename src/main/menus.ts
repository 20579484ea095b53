import { app, type ContextMenuParams, type MenuItemConstructorOptions as Item, Menu } from 'electron'
import { COMMANDS, type Command } from '../protocol/desktop'
import { platform } from '../system/platform'
import type { AppWindow } from './app-window'

const SEPARATOR: Item = { type: 'separator' }

function applicationMenu(window: AppWindow, quit: () => void): Item[] {
  const item = (command: Command): Item => ({
    label: COMMANDS[command].title,
    accelerator: COMMANDS[command].key ? `CmdOrCtrl+${COMMANDS[command].key}` : undefined,
    // The page handles these keys, so that they act in order with what is typed next.
    registerAccelerator: false,
    click() {
      window.tell({ kind: 'command', command })
      window.show()
    },
  })
  const { hasDock } = platform
  const settings = [item('settings'), SEPARATOR]
  const quitItem: Item = { label: 'Quit Offshoot', accelerator: 'CmdOrCtrl+Q', click: quit }
  const hiding: Item[] = [{ role: 'services' }, SEPARATOR, { role: 'hide' }, { role: 'hideOthers' }, SEPARATOR]

  return [
    ...(hasDock ? [{ label: app.name, submenu: [{ role: 'about' } as const, ...settings, ...hiding, quitItem] }] : []),
    {
      label: '&File',
      submenu: [
        item('new-conversation'),
        item('open-folder'),
        SEPARATOR,
        item('import'),
        item('export'),
        SEPARATOR,
        ...(hasDock ? [] : settings),
        { role: 'close' },
        ...(hasDock ? [] : [quitItem]),
      ],
    },
    { role: 'editMenu' },
    {
      label: '&View',
      submenu: [
        item('toggle-sidebar'),
        SEPARATOR,
        { role: 'zoomIn', accelerator: 'CmdOrCtrl+=' },
        { role: 'zoomOut' },
        { role: 'resetZoom' },
        { role: 'togglefullscreen' },
        SEPARATOR,
        { role: 'reload' },
        { role: 'toggleDevTools' },
      ],
    },
    {
      label: '&Go',
      submenu: [
        item('search'),
        item('needs-you'),
        item('agents'),
        item('usage'),
        SEPARATOR,
        item('previous-conversation'),
        item('next-conversation'),
      ],
    },
    ...(hasDock ? [{ role: 'windowMenu' } as const] : []),
    { role: 'help', submenu: [item('shortcuts'), ...(hasDock ? [] : [{ role: 'about' } as const])] },
  ]
}

function contextMenu({ isEditable, selectionText, editFlags }: ContextMenuParams): Item[] {
  if (!isEditable) return selectionText ? [{ role: 'copy' }] : []
  return [
    { role: 'undo', enabled: editFlags.canUndo },
    { role: 'redo', enabled: editFlags.canRedo },
    SEPARATOR,
    { role: 'cut', enabled: editFlags.canCut },
    { role: 'copy', enabled: editFlags.canCopy },
    { role: 'paste', enabled: editFlags.canPaste },
    { role: 'selectAll' },
  ]
}

export function installMenus(window: AppWindow, quit: () => void): void {
  app.setAboutPanelOptions({ applicationName: app.name, applicationVersion: app.getVersion() })
  Menu.setApplicationMenu(Menu.buildFromTemplate(applicationMenu(window, quit)))
  window.native.webContents.on('context-menu', (_event, params) => {
    const items = contextMenu(params)
    if (items.length > 0) Menu.buildFromTemplate(items).popup()
  })
}
