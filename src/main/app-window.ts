import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { app, BrowserWindow, dialog, nativeImage, nativeTheme, screen } from 'electron'
import { z } from 'zod'
import png from '../../resources/icon.png?inline'
import { CHANNELS, PLATFORM_ARGUMENT, USER_HOME_ARGUMENT } from '../protocol/channels'
import type { Intent } from '../protocol/desktop'
import { saveFile } from '../system/atomic-write'
import { platform } from '../system/platform'
import { PAGE_URL } from './lock-down'

export const icon = nativeImage.createFromDataURL(png)

const length = z.int().positive()
const placeSchema = z.object({ x: z.int(), y: z.int(), width: length, height: length, maximized: z.boolean() })
type Place = z.infer<typeof placeSchema>

const FIRST_SIZE = { width: 1400, height: 860 }
const file = () => join(app.getPath('userData'), 'place.json')

function readPlace(): Place | undefined {
  try {
    return placeSchema.parse(JSON.parse(readFileSync(file(), 'utf8')))
  } catch {
    return undefined
  }
}

/** Where the window last was, brought wholly onto a screen that is still there. The first time, it is centred. */
function rememberedPlace(): Partial<Place> {
  const last = readPlace()
  const room = (last ? screen.getDisplayMatching(last) : screen.getPrimaryDisplay()).workArea
  const width = Math.min((last ?? FIRST_SIZE).width, room.width)
  const height = Math.min((last ?? FIRST_SIZE).height, room.height)
  if (!last) return { width, height }
  const x = Math.max(room.x, Math.min(last.x, room.x + room.width - width))
  const y = Math.max(room.y, Math.min(last.y, room.y + room.height - height))
  return { x, y, width, height, maximized: last.maximized }
}

function rememberPlace(window: BrowserWindow): void {
  try {
    saveFile(file(), JSON.stringify({ ...window.getNormalBounds(), maximized: window.isMaximized() }))
  } catch (error) {
    // A full disk must not keep the window from closing.
    console.error(error)
  }
}

const CRASH_MEMORY_MS = 60_000
const MOST_RELOADS = 3
const SAVE_AFTER_INPUT_MS = 500

/** The one window. It lives as long as the app: going to the tray only hides it. */
export class AppWindow {
  readonly native: BrowserWindow
  #intents: Intent[] = []
  #crashes: number[] = []

  constructor() {
    const { maximized, ...bounds } = rememberedPlace()
    this.native = new BrowserWindow({
      ...bounds,
      minWidth: 900,
      minHeight: 600,
      title: 'Offshoot',
      icon,
      autoHideMenuBar: true,
      backgroundColor: nativeTheme.shouldUseDarkColors ? '#181816' : '#fcfcfb',
      webPreferences: {
        preload: join(import.meta.dirname, '../preload/index.cjs'),
        sandbox: true,
        contextIsolation: true,
        spellcheck: false,
        additionalArguments: [USER_HOME_ARGUMENT + homedir(), PLATFORM_ARGUMENT + platform.name],
      },
    })
    if (maximized) this.native.maximize()
    this.native.on('close', () => rememberPlace(this.native))
    this.native.webContents.on('render-process-gone', (_event, { reason }) => {
      if (reason !== 'clean-exit') this.#recover()
    })
    this.#saveAfterInput()
    this.#load()
  }

  show(): void {
    if (this.native.isDestroyed()) return
    if (this.native.isMinimized()) this.native.restore()
    this.native.show()
  }

  send(channel: string, payload?: unknown): void {
    if (this.native.isDestroyed() || this.native.webContents.isCrashed()) return
    this.native.webContents.send(channel, payload)
  }

  /** Intents wait here until the page takes them, so none is lost while it loads. */
  tell(intent: Intent): void {
    this.#intents.push(intent)
    this.send(CHANNELS.intents)
  }

  takeIntents(): Intent[] {
    return this.#intents.splice(0)
  }

  /** Left alone, Chromium holds the page's storage in memory for up to minutes, and a crash would lose the draft in it. */
  #saveAfterInput(): void {
    const { session } = this.native.webContents
    const timer = setTimeout(() => session.flushStorageData(), SAVE_AFTER_INPUT_MS)
    this.native.webContents.on('input-event', () => timer.refresh())
  }

  #load(): void {
    this.native.loadURL(PAGE_URL).catch(console.error)
  }

  /** Agents do not depend on the page, so a dead one is just loaded again, but never in an endless loop. */
  #recover(): void {
    const now = Date.now()
    this.#crashes = [...this.#crashes.filter((at) => now - at < CRASH_MEMORY_MS), now]
    if (this.#crashes.length > 1) this.#intents.push({ kind: 'start-afresh' })
    if (this.#crashes.length <= MOST_RELOADS) {
      // Chromium is still taking the dead process down while it reports it.
      setImmediate(() => this.native.isDestroyed() || this.#load())
      return
    }
    void dialog.showMessageBox(this.native, {
      type: 'error',
      message: 'The window keeps crashing',
      detail: 'Your agents are still working and nothing is lost. To try again, choose View → Reload.',
    })
  }
}
