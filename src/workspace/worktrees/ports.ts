import { randomInt } from 'node:crypto'
import { createServer } from 'node:net'
import { Refusal } from '../../protocol/errors'

/** How many ports each worktree has, from its base on. */
const PORTS = 10
/** Above those that development servers take, and below those that systems hand out. */
const [FIRST, BLOCKS] = [20_000, 1200]

/** So that the worktrees of one wave, none of which listens yet, get different ones. */
let next = randomInt(BLOCKS)

/** The first of a block of ports on which nothing listens, and that is not among those `taken`. */
export async function freePorts(taken: number[]): Promise<number> {
  for (let tried = 0; tried < BLOCKS; tried++) {
    const base = FIRST + (next++ % BLOCKS) * PORTS
    if (taken.includes(base)) continue
    const free = await Promise.all(Array.from({ length: PORTS }, (_, index) => isFree(base + index)))
    if (free.every(Boolean)) return base
  }
  throw new Refusal('There are no free ports for the worktree.')
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy())
    server.once('error', ({ code }: NodeJS.ErrnoException) => resolve(code !== 'EADDRINUSE'))
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)))
  })
}
