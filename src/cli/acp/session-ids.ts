import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { RequestError } from '@agentclientprotocol/sdk'
import { z } from 'zod'
import { type RunKey, runKeySchema } from '../../protocol/ids'
import { saveFile } from '../../system/atomic-write'

/** An editor needs a session's id before the first message, when there is no conversation yet. A file for each links the two. */
export class SessionIds {
  private readonly folder: string

  constructor(home: string) {
    this.folder = join(home, 'acp-sessions')
  }

  create(): string {
    return randomUUID()
  }

  link(id: string, conversation: RunKey): void {
    mkdirSync(this.folder, { recursive: true })
    saveFile(join(this.folder, id), conversation)
  }

  conversationOf(id: string): RunKey {
    const file = join(this.folder, id)
    if (!z.uuid().safeParse(id).success || !existsSync(file)) throw RequestError.sessionNotFound(id)
    return runKeySchema.parse(readFileSync(file, 'utf8'))
  }
}
