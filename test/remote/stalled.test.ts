import { once } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { WebSocket, WebSocketServer } from 'ws'
import { MAX_OPEN_CALLS } from '../../src/protocol/wire'
import { Connection } from '../../src/remote/connection'

const MB = 2 ** 20

test('a client that reads nothing holds a bounded backlog, and is dropped if it goes on asking', async () => {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 })
  onTestFinished(() => server.close())
  await once(server, 'listening')
  const client = new WebSocket(`ws://127.0.0.1:${server.address().port}`).on('error', () => {})
  onTestFinished(() => client.terminate())
  const [[socket]] = await Promise.all([once(server, 'connection'), once(client, 'open')])
  let [received, served] = [0, 0]
  const connection = new Connection(socket, 'device', async () => ({ value: `${served++}`.padEnd(MB) }))
  socket.on('message', () => received++)
  const ask = (times) => {
    for (let id = 0; id < times; id++) client.send(JSON.stringify({ type: 'call', id, name: 'overview' }))
  }

  client.pause()
  ask(400)
  await expect.poll(() => received).toBe(400)
  await expect.poll(() => socket.bufferedAmount).toBeGreaterThan(14 * MB)
  for (let step = 0; step < 5000; step++)
    connection.tell({ trees: [], transcripts: [`tree/s${step}`], setup: false, everything: false })
  expect(socket.bufferedAmount).toBeLessThan(17 * MB)
  expect(served).toBeLessThan(50)
  expect(JSON.stringify(connection.news).length).toBeLessThan(100)

  ask(MAX_OPEN_CALLS)
  await once(socket, 'close')
})
