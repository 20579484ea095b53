// What the preload script and the shell do for the desktop window, done for a page in a browser.
import { create } from 'zustand'
import type { Changes } from '../../protocol/api'
import type { Served } from '../../protocol/api/endpoint'
import { type Bridge, type DesktopName, desktopApi, type Intent, outcomeOf } from '../../protocol/desktop'
import { Refusal } from '../../protocol/errors'
import { runKeySchema } from '../../protocol/ids'
import { EngineSocket, useConnection } from './socket'

interface PathQuestion {
  title: string
  kind: 'folder' | 'file'
  answer(path: string | null): void
}

/** Stands in for the system's pickers, which would show this device's files and not those of the engine's computer. */
export const usePathQuestion = create<{ question?: PathQuestion }>(() => ({}))

function askForPath(title: string, kind: PathQuestion['kind']): Promise<string | null> {
  usePathQuestion.getState().question?.answer(null)
  return new Promise((resolve) => {
    const answer = (path: string | null) => {
      usePathQuestion.setState({ question: undefined })
      resolve(path)
    }
    usePathQuestion.setState({ question: { title, kind, answer } })
  })
}

function notHere({ path }: { path: string }): never {
  throw new Refusal(`That is on the computer that runs Offshoot, at ${path}`)
}

const welcomed = () =>
  new Promise<void>((resolve) => {
    if (useConnection.getState().welcome) resolve()
    else useConnection.subscribe(({ welcome }) => welcome && resolve())
  })

export function browserBridge(): Bridge {
  const listeners = { changes: new Set<(changes: Changes) => void>(), intents: new Set<() => void>() }
  const socket = new EngineSocket((changes) => {
    for (const listener of listeners.changes) listener(changes)
  })
  const intents: Intent[] = []

  /** Takes `#pair=` and `#open=` out of the address, so that neither stays in the history. Returns the pairing code. */
  function takeFragment(): string | undefined {
    const fragment = new URLSearchParams(location.hash.slice(1))
    history.replaceState(null, '', location.pathname)
    const { data: run } = runKeySchema.safeParse(fragment.get('open'))
    if (run) intents.push({ kind: 'conversation', run })
    for (const listener of listeners.intents) listener()
    return fragment.get('pair') ?? undefined
  }
  socket.connect(takeFragment())
  addEventListener('hashchange', () => {
    const code = takeFragment()
    if (code) socket.connect(code)
  })

  const standIns: Served<typeof desktopApi> = {
    pickFolder: ({ title }) => askForPath(title, 'folder'),
    pickExportFile: ({ title }) => askForPath(`Export “${title}”`, 'file'),
    pickImportFile: () => askForPath('Import a conversation', 'file'),
    openExternal: ({ url }) => void open(url, '_blank', 'noopener,noreferrer'),
    showInFolder: notHere,
    openInEditor: notHere,
    openFolderIn: notHere,
    copyText: ({ text }) => navigator.clipboard.writeText(text),
    takeIntents: () => welcomed().then(() => intents.splice(0)),
  }
  const listen =
    <Listener>(set: Set<Listener>) =>
    (listener: Listener) => {
      set.add(listener)
      return () => void set.delete(listener)
    }

  return {
    get userHome() {
      return useConnection.getState().welcome?.userHome ?? ''
    },
    platform: /Mac|iPhone|iPad/.test(navigator.userAgent) ? 'darwin' : 'browser',
    call(name, input) {
      if (!Object.hasOwn(desktopApi, name)) return socket.call(name, input)
      return outcomeOf(() => {
        const { data, error } = desktopApi[name as DesktopName].input.safeParse(input)
        if (error) throw new Refusal(error.issues[0]?.message)
        return standIns[name as DesktopName](data as never)
      })
    },
    onChanges: listen(listeners.changes),
    onIntentsWaiting: listen(listeners.intents),
  }
}

/** Hands a text to the browser as a file to save. */
export function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/octet-stream' }))
  Object.assign(document.createElement('a'), { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}
