import type { Device } from '../../protocol/api/remote'
import { type InWrite, Table } from './table'

/** What a device gets from the link with which it pairs. */
type Pairing = Pick<Device, 'owner' | 'project'>

const NOTIFIED_KEPT_MS = 30 * 86_400_000

/** Paired devices, open pairing links and sent notifications. Secrets arrive here only as hashes. */
export class Remote extends Table {
  devices(): Device[] {
    return this.db.records('SELECT data FROM devices ORDER BY rowid')
  }

  device(id: string): Device | undefined {
    return this.db.records<Device>('SELECT data FROM devices WHERE id = ?', id)[0]
  }

  deviceWith(hash: string): Device | undefined {
    return this.db.records<Device>('SELECT data FROM devices WHERE hash = ?', hash)[0]
  }

  saveDevice(this: InWrite<this>, hash: string, device: Device): void {
    this.db.run(
      'INSERT INTO devices VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET data = excluded.data',
      device.id,
      hash,
      JSON.stringify(device),
    )
    this.db.after(() => this.signals.setupChanged())
  }

  removeDevice(this: InWrite<this>, id: string): void {
    this.db.run('DELETE FROM devices WHERE id = ?', id)
    this.db.after(() => this.signals.setupChanged())
  }

  addPairing(this: InWrite<this>, hash: string, expiresAt: number, pairing: Pairing): void {
    this.db.run('DELETE FROM pairings WHERE expires_at <= ?', Date.now())
    this.db.run('INSERT INTO pairings VALUES (?, ?, ?)', hash, expiresAt, JSON.stringify(pairing))
  }

  /** Uses the link up. Undefined if it is unknown, used or too old. */
  takePairing(this: InWrite<this>, hash: string): Pairing | undefined {
    const sql = 'SELECT data FROM pairings WHERE hash = ? AND expires_at > ?'
    const [pairing] = this.db.records<Pairing>(sql, hash, Date.now())
    this.db.run('DELETE FROM pairings WHERE hash = ?', hash)
    return pairing
  }

  dropPairings(this: InWrite<this>): void {
    this.db.run('DELETE FROM pairings')
  }

  lastAddress(): string | undefined {
    return this.db.value('SELECT address FROM served_at') as string | undefined
  }

  setLastAddress(this: InWrite<this>, address: string): void {
    this.db.run('DELETE FROM served_at')
    this.db.run('INSERT INTO served_at VALUES (?)', address)
  }

  /** True only for the first process to ask about this event. */
  claimNotification(this: InWrite<this>, event: string): boolean {
    if (this.db.value('SELECT 1 FROM notified WHERE event = ?', event)) return false
    this.db.run('DELETE FROM notified WHERE at < ?', Date.now() - NOTIFIED_KEPT_MS)
    this.db.run('INSERT INTO notified VALUES (?, ?)', event, Date.now())
    return true
  }
}
