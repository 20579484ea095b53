import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { app, dialog } from 'electron'
import { type Engine, openEngine } from '../engine/app/engine'
import { homeOf } from '../engine/config/home'
import { messageOf } from '../protocol/errors'
import { AppWindow } from './app-window'
import { serveBridge } from './bridge'
import { followTheme, stayAwakeWhileBusy } from './engine-state'
import { lockDown } from './lock-down'
import { installMenus } from './menus'
import { announceRequests } from './notifications'
import { folderArgument, intentToOpen } from './project-argument'
import { Quitting } from './quitting'
import { followRemoteSettings } from './remote-access'

async function start(): Promise<void> {
  // Keeping Chromium's data in our home makes drafts, and the lock that allows one instance, belong to that home.
  const userData = join(homeOf(process.env), 'window')
  mkdirSync(userData, { recursive: true, mode: 0o700 })
  app.setName('Offshoot')
  // Only Windows has this. It matches notifications to the installer's shortcut by the `appId` of the package.
  app.setAppUserModelId?.('app.offshoot.desktop')
  app.setPath('userData', userData)

  const folder = folderArgument(process.argv, process.defaultApp)
  if (!app.requestSingleInstanceLock({ folder })) return app.quit()

  const [engine] = await Promise.all([
    openEngine({ attended: true, env: process.env, hostPath: join(import.meta.dirname, 'host.js') }),
    app.whenReady().then(lockDown),
  ])
  const stopTheme = await followTheme(engine)
  const window = new AppWindow()
  const quitting = new Quitting(engine, window)
  installMenus(window, () => quitting.quitFromMenu())
  closeOnQuit(engine, [
    stopTheme,
    serveBridge(engine, window),
    announceRequests(engine, window),
    stayAwakeWhileBusy(engine),
    followRemoteSettings(engine, window),
  ])

  if (folder) window.tell(intentToOpen(folder))
  app.on('activate', () => window.show())
  app.on('second-instance', (_event, _argv, _cwd, data) => {
    const { folder } = data as { folder: string | null }
    if (folder) window.tell(intentToOpen(folder))
    window.show()
  })
}

function closeOnQuit(engine: Engine, stops: (() => void)[]): void {
  // Electron quits on these by itself, but loses its handlers as soon as any library listens for a signal and stops.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => app.quit())
  app.once('will-quit', (event) => {
    event.preventDefault()
    for (const stop of stops) stop()
    engine
      .close()
      .catch(console.error)
      .finally(() => app.exit())
  })
}

async function explainFailure(error: unknown): Promise<void> {
  console.error(`Offshoot could not start: ${messageOf(error)}`)
  await app.whenReady()
  await dialog.showMessageBox({
    type: 'error',
    message: 'Offshoot could not start',
    detail: `${messageOf(error)}\n\nIts files are in ${homeOf(process.env)}. To use another folder, set OFFSHOOT_HOME.`,
  })
  app.exit(1)
}

// Not awaited: Electron becomes ready only after this module has finished loading.
start().catch(explainFailure)
