import { powerMonitor } from 'electron'
import type { Engine } from '../engine/app/engine'
import { messageOf } from '../protocol/errors'
import { follow, whenSetupChanges } from '../protocol/follow'
import type { RemoteServer } from '../remote/server'
import type { AppWindow } from './app-window'

/** A window stays in front after the person has left the desk. */
const AWAY_AFTER_SECONDS = 60

/** Serves the page and posts to `notify` for as long as the settings say so. Returns the function that stops. */
export function followRemoteSettings(engine: Engine, window: AppWindow): () => void {
  let server: RemoteServer | undefined
  let applied: string | undefined
  let stopNotifying: (() => void) | undefined
  const isAtDesk = () => window.native.isFocused() && powerMonitor.getSystemIdleTime() < AWAY_AFTER_SECONDS
  const presence = { isAtDesk, isWatched: () => isAtDesk() || !!server?.isWatched() }

  async function apply() {
    const { remote, notify } = (await engine.call('settings', {})).settings
    if (notify && !stopNotifying) {
      const { startNotifying } = await import('../remote/notify')
      stopNotifying = startNotifying(engine, presence, (message) => window.tell({ kind: 'problem', message }))
    }
    const wanted = remote.enabled ? JSON.stringify(remote) : undefined
    if (wanted === applied) return
    applied = wanted
    await (server ? server.close() : engine.remote.setServing({}))
    server = undefined
    if (!wanted) return
    try {
      server = await (await import('../remote/server')).startServer(engine, remote)
    } catch (error) {
      await engine.remote.setServing({ problem: messageOf(error) })
    }
  }

  const stopFollowing = follow(engine, () => apply().catch(console.error), whenSetupChanges)
  return () => {
    stopFollowing()
    stopNotifying?.()
    void server?.close()
  }
}
