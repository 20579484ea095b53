import { app, dialog, Menu, Tray } from 'electron'
import type { Engine } from '../engine/app/engine'
import { platform } from '../system/platform'
import type { AppWindow } from './app-window'
import { icon } from './app-window'

const CHOICES = ['Keep working in the tray', 'Quit', 'Cancel'] as const

/**
 * What closing the window and choosing Quit do while agents work. Only those two ask: `app.quit()`, which is also what
 * a signal or a shutdown calls, always goes through at once.
 */
export class Quitting {
  readonly #engine: Engine
  readonly #window: AppWindow
  readonly #quitting = new AbortController()
  #asking = false

  constructor(engine: Engine, window: AppWindow) {
    this.#engine = engine
    this.#window = window
    app.on('before-quit', () => this.#quitting.abort())
    window.native.on('close', (event) => {
      if (this.#quitting.signal.aborted) return
      if (platform.hasDock) {
        event.preventDefault()
        window.native.hide()
      } else if (engine.busy()) {
        event.preventDefault()
        void this.#ask()
      }
    })
  }

  quitFromMenu(): void {
    if (this.#engine.busy()) void this.#ask()
    else app.quit()
  }

  async #ask(): Promise<void> {
    if (this.#asking) return
    this.#asking = true
    this.#window.show()
    const { response } = await dialog.showMessageBox(this.#window.native, {
      type: 'question',
      message: 'Agents are still working',
      detail: 'They can go on with the window closed. If you quit, they pause, and you can resume them next time.',
      buttons: [...CHOICES],
      defaultId: 0,
      cancelId: CHOICES.indexOf('Cancel'),
      signal: this.#quitting.signal,
    })
    this.#asking = false
    if (CHOICES[response] === 'Quit') app.quit()
    if (CHOICES[response] === 'Keep working in the tray') this.#goToTray()
  }

  #goToTray(): void {
    const show = () => this.#window.show()
    const tray = new Tray(icon.resize({ width: platform.trayIconWidth }))
    tray.setToolTip('Offshoot')
    tray.setContextMenu(
      Menu.buildFromTemplate([
        { label: 'Open Offshoot', click: show },
        { label: 'Quit', click: () => app.quit() },
      ]),
    )
    tray.on('click', show)
    this.#window.native.hide()
    this.#window.native.once('show', () => tray.destroy())
  }
}
