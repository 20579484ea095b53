import { contextBridge, ipcRenderer } from 'electron'
import { CHANNELS, USER_HOME_ARGUMENT } from '../protocol/channels'
import type { Bridge } from '../protocol/desktop'

/** The listener gets the payload only: the event would hand the page `ipcRenderer` itself. */
function listen<Payload>(channel: string, listener: (payload: Payload) => void): () => void {
  const forward = (_event: unknown, payload: Payload) => listener(payload)
  ipcRenderer.on(channel, forward)
  return () => void ipcRenderer.off(channel, forward)
}

const bridge: Bridge = {
  userHome: process.argv.find((arg) => arg.startsWith(USER_HOME_ARGUMENT))?.slice(USER_HOME_ARGUMENT.length) ?? '',
  platform: process.platform,
  call: (name, input) => ipcRenderer.invoke(CHANNELS.call, name, input),
  onChanges: (listener) => listen(CHANNELS.changes, listener),
  onIntentsWaiting: (listener) => listen(CHANNELS.intents, listener),
}

contextBridge.exposeInMainWorld('offshoot', bridge)
