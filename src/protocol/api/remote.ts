import { z } from 'zod'
import { returns } from './endpoint'

/** A browser that was paired. */
export interface Device {
  id: string
  name: string
  /** It may make every call. */
  owner: boolean
  /** The folder that was open when it was paired, in which it may start work even before there is a conversation. */
  project: string | null
  pairedAt: number
  /** When it last connected. */
  seenAt: number
}

/** Whether this engine's process serves the page: where, or else why not. Empty while it is not meant to. */
export interface Serving {
  address?: string
  problem?: string
}

export const PAIRING_MINUTES = 10

export const remoteApi = {
  /** Oldest first. A change to either part is a change of `setup`. */
  remoteAccess: returns<Serving & { devices: Device[] }>('owner')(z.object({})),
  /** A link that pairs one device. It leads to this process, or else to wherever the page was last served. */
  pairingLink: returns<{ link: string; expiresAt: number }>('owner')(
    z.object({ owner: z.boolean().default(false), project: z.string().min(1).optional() }),
  ),
  /** Ends its connections too, in whichever process serves them. */
  revokeDevice: returns('owner')(z.object({ id: z.string().min(1) })),
}
