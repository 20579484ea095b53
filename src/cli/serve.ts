import { once } from 'node:events'
import { renderUnicodeCompact } from 'uqr'
import type { Client } from '../protocol/api'
import { PAIRING_MINUTES } from '../protocol/api/remote'
import type { ListenOptions } from '../remote/address'
import { note, print, printJson, table } from './output'
import { formatTime } from './reports'
import { enterProject, projectAt, withEngine } from './session'
import { interruption } from './work'

async function printLink(client: Client, owner: boolean | undefined, project?: string): Promise<void> {
  const { link } = await client.call('pairingLink', { owner, project })
  // White on black whatever the terminal's theme, since many cameras cannot read an inverted code.
  if (process.stderr.isTTY)
    process.stderr.write(`${renderUnicodeCompact(link).replace(/.+/g, '\x1b[97;40m$&\x1b[0m')}\n`)
  note(`This link pairs one device${owner ? ' as an owner' : ''}, and works for ${PAIRING_MINUTES} minutes.`)
  print(link)
}

/** Serves until a signal comes. Work that is still live can then be resumed. */
export async function serve(
  folder: string | undefined,
  { owner, trust, ...listen }: Partial<ListenOptions> & { owner?: boolean; trust?: boolean },
): Promise<void> {
  const project = projectAt(folder)
  const [{ startServer }, { startNotifying }] = await Promise.all([
    import('../remote/server'),
    import('../remote/notify'),
  ])
  const stop = interruption()
  await withEngine({ attended: true }, async (engine) => {
    await enterProject(engine, project, trust)
    const { remote } = (await engine.call('settings', {})).settings
    const server = await startServer(engine, { ...remote, ...listen }, project)
    const stopNotifying = startNotifying(engine, server, (problem) => note(`offshoot: ${problem}`))
    note(`Serving ${project}. \`offshoot pair\` makes another link, and Ctrl+C stops.`)
    await printLink(engine, owner)
    if (!stop.aborted) await once(stop, 'abort')
    stopNotifying()
    await server.close()
  })
}

// These work while the settings are broken too, since a lost phone cannot wait.
export const pair = ({ owner }: { owner?: boolean }) => withEngine({}, (engine) => printLink(engine, owner))

export async function revoke(id: string): Promise<void> {
  await withEngine({}, (engine) => engine.call('revokeDevice', { id }))
  note(`Revoked ${id}.`)
}

export async function listDevices({ json }: { json?: boolean }): Promise<void> {
  const { devices } = await withEngine({}, (engine) => engine.call('remoteAccess', {}))
  if (json) return printJson(devices)
  if (devices.length === 0) return note('No device is paired. `offshoot serve` prints a link that pairs one.')
  const rows = devices.map(({ id, owner, pairedAt, seenAt, name }) => [
    id,
    owner ? 'owner' : 'limited',
    formatTime(pairedAt),
    formatTime(seenAt),
    name,
  ])
  print(table([['ID', 'ACCESS', 'PAIRED', 'CONNECTED', 'NAME'], ...rows]))
}
