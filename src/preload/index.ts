import { contextBridge, ipcRenderer } from 'electron'
import { CHANNELS, PLATFORM_ARGUMENT, USER_HOME_ARGUMENT } from '../protocol/channels'
import type { Bridge } from '../protocol/desktop'

/** The listener gets the payload only: the event would hand the page `ipcRenderer` itself. */
function listen<Payload>(channel: string, listener: (payload: Payload) => void): () => void {
  const forward = (_event: unknown, payload: Payload) => listener(payload)
  ipcRenderer.on(channel, forward)
  return () => void ipcRenderer.off(channel, forward)
}

const argument = (start: string) => process.argv.find((arg) => arg.startsWith(start))?.slice(start.length) ?? ''

const bridge: Bridge = {
  userHome: argument(USER_HOME_ARGUMENT),
  platform: argument(PLATFORM_ARGUMENT),
  call: (name, input) => ipcRenderer.invoke(CHANNELS.call, name, input),
  onChanges: (listener) => listen(CHANNELS.changes, listener),
  onIntentsWaiting: (listener) => listen(CHANNELS.intents, listener),
}

contextBridge.exposeInMainWorld('offshoot', bridge)
