// Usage: stdio-server.mjs LOG [plain | awkward | stubborn]. It is mute while a file LOG.mute exists.
import { existsSync, readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { mockTools } from './mock-tools.mjs'

const [log, kind] = process.argv.slice(2)
const send = (message) => message && console.log(JSON.stringify(message))
const crash = () => {
  console.error('out of cheese')
  process.exit(3)
}
const firstLife = !existsSync(log) || !readFileSync(log, 'utf8').includes('crash_once')
const answer = mockTools({ kind: kind === 'awkward' ? kind : 'plain', log, notify: send, crash, firstLife })

if (kind === 'stubborn') {
  process.on('SIGTERM', () => {})
  setInterval(() => {}, 1000)
}
console.log('Starting up, and saying so in the wrong place')
console.log('{"level":"info"}')
console.error('This is only a log line')
createInterface({ input: process.stdin }).on(
  'line',
  (line) => existsSync(`${log}.mute`) || send(answer(JSON.parse(line))),
)
