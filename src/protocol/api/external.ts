import { z } from 'zod'
import { returns } from './endpoint'

export interface ExternalAgentView {
  name: string
  description: string
  command: string
  args: string[]
  /** Where its program is, or null if that was not found. */
  path: string | null
}

/** To add one, set `acp.NAME` to its `command`, `args` and `description`. */
export interface KnownAgentView extends ExternalAgentView {
  title: string
  /** The command that installs its program. */
  install: string
}

const project = z.string().optional()

export const externalApi = {
  /** `known` are the well-known agents whose names are not configured yet. */
  externalAgents: returns<{ configured: ExternalAgentView[]; known: KnownAgentView[] }>('owner')(z.object({ project })),
  /**
   * Starts a configured agent, opens a session and ends it again, with no prompt. Resolves with what the agent calls itself,
   * or refuses with the cause.
   */
  testExternalAgent: returns<{ title?: string; version?: string }>('owner')(
    z.object({ name: z.string().min(1), project }),
  ),
}
