import type { Served } from '../../../protocol/api/endpoint'
import { type Device, PAIRING_MINUTES, type remoteApi, type Serving } from '../../../protocol/api/remote'
import { Refusal } from '../../../protocol/errors'
import { oneLine } from '../../../protocol/text'
import type { Hello } from '../../../protocol/wire'
import type { Parts } from '../../runtime/runtime'
import { existingProject } from './projects'

const crypto = () => process.getBuiltinModule('node:crypto')
const newSecret = () => crypto().randomBytes(32).toString('base64url')
/** The secrets are random and long, so a slow hash would add nothing. */
const hashOf = (secret: string) => crypto().createHash('sha256').update(secret).digest('hex')

/** What the server of the page needs of the engine, beside making calls. No front end can reach these. */
export interface RemoteAccess {
  /** Lets a browser in by a pairing code, which yields a new credential, or else by its credential. */
  admit(hello: Omit<Hello, 'page'>): Promise<{ device: Device; credential?: string } | undefined>
  isPaired(device: string): boolean
  setServing(serving: Serving): Promise<void>
  /** True only for the first process to ask about this event. */
  claimNotification(event: string): Promise<boolean>
}

export function serveRemote({ store, signals }: Parts<'store' | 'signals'>) {
  let serving: Serving = {}

  const access: RemoteAccess = {
    async admit({ code, credential: held, name }) {
      const heldHash = hashOf(held ?? '')
      // A stranger's guess must not cost a write.
      if (!code && !store.remote.deviceWith(heldHash)) return undefined
      return store.write((tx) => {
        const known = tx.remote.deviceWith(heldHash)
        const pairing = code && tx.remote.takePairing(hashOf(code))
        const now = Date.now()
        if (!pairing) {
          if (known) tx.remote.saveDevice(heldHash, { ...known, seenAt: now })
          return known && { device: known }
        }
        // The browser is about to forget its old credential, which would otherwise stay valid and listed.
        if (known) tx.remote.removeDevice(known.id)
        const id = crypto().randomBytes(4).toString('hex')
        const device = { id, name: oneLine(name, 60), ...pairing, pairedAt: now, seenAt: now }
        const credential = newSecret()
        tx.remote.saveDevice(hashOf(credential), device)
        return { device, credential }
      })
    },
    isPaired: (id) => !!store.remote.device(id),
    async setServing(next) {
      serving = next
      signals.setupChanged()
      const { address } = next
      if (address) await store.write((tx) => tx.remote.setLastAddress(address))
    },
    claimNotification: (event) => store.write((tx) => tx.remote.claimNotification(event)),
  }

  const handlers: Served<typeof remoteApi> = {
    remoteAccess: () => ({ ...serving, devices: store.remote.devices() }),

    async pairingLink({ owner, project }) {
      const address = serving.address ?? store.remote.lastAddress()
      if (!address) throw new Refusal('Start `offshoot serve` first, or turn on Remote access in Settings.')
      const code = newSecret()
      const expiresAt = Date.now() + PAIRING_MINUTES * 60_000
      const pairing = { owner, project: project ? existingProject(project) : null }
      await store.write((tx) => tx.remote.addPairing(hashOf(code), expiresAt, pairing))
      // A browser sends no fragment, so the code stays out of the logs of a tunnel.
      return { link: `${address}/#pair=${code}`, expiresAt }
    },

    revokeDevice: ({ id }) =>
      store.write((tx) => {
        const device = tx.remote.device(id)
        if (!device) throw new Refusal(`There is no device "${id}". \`offshoot devices\` shows the ids.`)
        tx.remote.removeDevice(id)
        // An owner could have made itself a way back in.
        if (device.owner) tx.remote.dropPairings()
      }),
  }
  return { access, handlers }
}
