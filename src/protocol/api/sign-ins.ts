import { z } from 'zod'
import { returns } from './endpoint'

/** A provider by its id, or an MCP server by its name. */
const account = z.object({
  kind: z.enum(['provider', 'server']),
  name: z.string().min(1).max(200),
  project: z.string().min(1).optional(),
})
export type Account = z.infer<typeof account>

const attempt = z.object({ url: z.string() })

export const signInsApi = {
  /** Returns the address for the person's browser, which also names the attempt. It lapses after 10 minutes. */
  beginSignIn: returns<{ url: string }>('owner')(account),
  /** Resolves once the browser has come back and the sign-in is saved. */
  awaitSignIn: returns('owner')(attempt),
  cancelSignIn: returns('owner')(attempt),
  signOut: returns('owner')(account),
}
