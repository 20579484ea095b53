import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { WebSocket } from 'ws'
import { applyPatch, SOCKET_PATH } from '../../src/protocol/wire'

export const codeOf = (link) => link.split('#pair=')[1]

/** A socket to a server of the test's own, as its page would open one. `options` go to `ws`. */
export function openSocket(address, options = {}) {
  const { origin } = new URL(address)
  return new WebSocket(origin.replace('http', 'ws') + SOCKET_PATH, { origin, ...options })
}

/** Says hello. The client has a `welcome` if it was let in, and `closed` gives the code and reason of its end. */
export async function greet(address, hello, { nextFrame, ...options } = {}) {
  const socket = openSocket(address, options)
  const closed = new Promise((resolve) => socket.on('close', (code, why) => resolve({ code, reason: String(why) })))
  await once(socket, 'open')
  socket.on('error', () => {})
  const [bases, waiting, listeners] = [new Map(), new Map(), new Set()]
  let lastId = 0
  const client = {
    socket,
    closed,
    welcome: undefined,
    /** Of all frames so far. */
    bytes: 0,
    send: (frame) => socket.send(JSON.stringify(frame)),
    call: (name, input = {}, id = ++lastId) =>
      new Promise((resolve, reject) => {
        waiting.set(id, ({ value, error }) => (error ? reject(new Error(error)) : resolve(value)))
        client.send({ type: 'call', id, name, input })
      }),
    subscribe(listener) {
      listeners.add(listener)
      return () => listeners.delete(listener)
    },
  }
  socket.on('message', (data) => {
    client.bytes += data.length
    const frame = JSON.parse(String(data))
    if (frame.type === 'welcome') client.welcome = frame
    if (frame.type === 'changes') for (const listener of listeners) listener(frame.changes)
    if (frame.type !== 'reply') return
    const json = applyPatch(bases.get(frame.base) ?? '', frame.patch)
    if (frame.base) bases.set(frame.base, json)
    waiting.get(frame.id)?.(JSON.parse(json))
  })
  client.send({ page: randomUUID(), name: 'Test', ...hello })
  if (nextFrame) client.send(nextFrame)
  await Promise.race([closed, new Promise((resolve) => socket.once('message', resolve))])
  return client
}
