import { onTestFinished } from 'vitest'
import { startServer } from '../../src/remote/server'
import { openApp } from '../support/engine'
import { codeOf, greet } from '../support/remote'

/** An engine that is served on a free loopback port. */
export async function openServed(options = {}, listen = {}) {
  const app = await openApp(options)
  const remote = await startServer(app.engine, { host: '127.0.0.1', port: 0, ...listen }, app.world.project)
  onTestFinished(() => remote.close())
  const { address } = await app.call('remoteAccess', {})
  const newCode = async (owner = false) => codeOf((await app.call('pairingLink', { owner })).link)
  const pair = async ({ owner = false, ...hello } = {}, socketOptions = {}) =>
    greet(address, { code: await newCode(owner), ...hello }, socketOptions)
  return { ...app, remote, address, newCode, pair }
}
