import { createHash } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import { hostsOf, kill, processesOf } from '../reliability/processes'
import { startCliInTerminal } from '../support/cli'
import { PROMPT } from './tree'

/** A run that loses its process a third time is failed on purpose. */
const MAX_HOST_KILLS_IN_A_ROW = 2

/** A moment is some milliseconds after a number of further model requests. With none it falls into a start or a recovery. */
function blow(seed, index) {
  const [who, when, ms] = createHash('sha256').update(`${seed} ${index}`).digest()
  const requests = when % 11
  return { victim: who % 3 ? 'engine' : 'host', requests, ms: requests ? ms % 60 : ms * 2 }
}

/** The command on a terminal, at which a person allows whatever is asked. */
function attend(world, args) {
  const terminal = startCliInTerminal(world, args)
  let answered = 0
  const person = setInterval(() => {
    const shown = terminal.raw().split('Approval from').slice(1)
    if (!shown[answered]?.includes('Allow? [')) return
    answered++
    terminal.type('y\r')
  }, 20)
  let over = false
  const ended = terminal.exitCode.finally(() => {
    over = true
    clearInterval(person)
  })
  return { ...terminal, ended, isOver: () => over }
}

/** Runs the tree to its end through at most `most` kills. Resolves to the victims and the last command's exit. */
export async function runOrdeal(world, seed, most) {
  const { server } = world
  const victims = []
  let command = attend(world, ['run', PROMPT])
  // Until then there may be nothing to resume.
  await Promise.race([server.until(() => true), command.ended])

  for (let index = 0; index < most; index++) {
    const { victim, requests, ms } = blow(seed, index)
    const due = server.requests.length + requests
    await Promise.race([server.until(() => server.requests.length >= due).then(() => delay(ms)), command.ended])
    if (command.isOver()) break
    const spared = victims.length - 1 - victims.lastIndexOf('engine') >= MAX_HOST_KILLS_IN_A_ROW
    const hosts = victim === 'host' && !spared ? hostsOf(world) : []
    if (hosts.length && kill(hosts[ms % hosts.length].pid)) victims.push('host')
    else {
      const engine = processesOf(world).find(({ parent }) => parent === process.pid)
      if (!engine || !kill(engine.pid)) break
      victims.push('engine')
      await command.ended
      command = attend(world, ['resume'])
    }
  }
  const exitCode = await command.ended
  // A kill between the tree's end and the command's exit leaves nothing to resume, and does not count.
  const cameTooLate = command.raw().includes('There is no interrupted')
  return cameTooLate ? { victims: victims.slice(0, -1), exitCode: 0 } : { victims, exitCode, output: command.raw() }
}
