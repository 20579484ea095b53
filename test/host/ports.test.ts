import { randomBytes } from 'node:crypto'
import { expect, test } from 'vitest'
import { skipWithout } from '../support/skip'
import { openWorkshop } from './workshop'

skipWithout('unixProcesses')

const ECHO = `ELECTRON_RUN_AS_NODE=1 '${process.execPath}' -e 's = http.createServer((q, r) => q.pipe(r)).listen(0, "127.0.0.1", () => console.log(String(s.address().port)))'`

test.for(['outside', 'inside'])(
  "a server %s the sandbox is listed, and forwarded until its run's release",
  async (where) => {
    const { pool, begin, project, home } = openWorkshop()
    const confinement =
      where === 'inside' ? { project, writable: [], home: `${home}/.offshoot`, network: false } : undefined
    const port = Number((await begin(ECHO, { confinement })).output)
    expect(await pool.ports('a')).toEqual([{ port, terminal: expect.any(Number), sandboxed: where === 'inside' }])
    expect(await pool.ports('b')).toEqual([])

    const url = `http://127.0.0.1:${await pool.forward('a', port)}`
    const body = randomBytes(500_000)
    const echoed = await (await fetch(url, { method: 'POST', body })).arrayBuffer()
    expect(body.equals(Buffer.from(echoed))).toBe(true)
    await expect(pool.forward('b', port)).rejects.toThrow('listens on port')

    pool.release('a')
    await expect.poll(() => fetch(url).catch(() => 'closed')).toBe('closed')
  },
)
