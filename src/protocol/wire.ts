// What a browser and the server say to each other over the WebSocket: one JSON value in each frame.
import { type ApiName, api, type Changes } from './api'

export const SOCKET_PATH = '/socket'
export const MAX_FRAME_BYTES = 32 * 2 ** 20
/** How many calls a page may have unanswered. */
export const MAX_OPEN_CALLS = 500

/** Such a call can be repeated freely. Any other is an action, which must happen once however often it is sent. */
export const onlyReads = (name: string) => Object.hasOwn(api, name) && api[name as ApiName].scope === 'read'

/** The codes with which the server closes a socket for good. The reason is a sentence for the person. */
export const CLOSE = { unpaired: 4401, tooMany: 4429 } as const

/** The first frame. `page` is random for each load of the page, and with a call's `id` it names an action. */
export interface Hello {
  page: string
  name: string
  /** From a pairing link. */
  code?: string
  credential?: string
}

export type ClientFrame =
  | { type: 'call'; id: number; name: string; input?: unknown }
  /** Answered with `changes`, so that the page can tell a dead connection. `watching`: the person is using the page. */
  | { type: 'ping'; watching: boolean }

export interface Welcome {
  type: 'welcome'
  /** Differs after a restart, when the server no longer knows which actions it has carried out. */
  server: string
  /** Only in answer to a pairing code. */
  credential?: string
  owner: boolean
  userHome: string
  project: string | null
}

export type ServerFrame =
  | Welcome
  | { type: 'changes'; changes: Changes }
  /** `patch` yields the JSON of an `Outcome`, from the connection's previous reply with the same `base`. */
  | { type: 'reply'; id: number; base?: string; patch: Patch }

/** New pieces of a text, and stretches of the pieces of the text before it. */
export type Patch = (string | [from: number, count: number])[]

/** Cut at each object, so that a list in which one entry changed costs that entry. */
const piecesOf = (json: string) => json.split('{')

export function makePatch(before: string, after: string): Patch {
  const old = piecesOf(before)
  const places = new Map(old.map((piece, index) => [piece, index]))
  const patch: Patch = []
  for (const piece of piecesOf(after)) {
    const last = patch.at(-1)
    const place = places.get(piece)
    if (Array.isArray(last) && old[last[0] + last[1]] === piece) last[1]++
    else patch.push(place === undefined ? piece : [place, 1])
  }
  return patch
}

export function applyPatch(before: string, patch: Patch): string {
  const old = piecesOf(before)
  return patch.flatMap((part) => (typeof part === 'string' ? part : old.slice(part[0], part[0] + part[1]))).join('{')
}
