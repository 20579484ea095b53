import type { z } from 'zod'
import type { RunKey } from '../ids'
import { archiveApi } from './archive'
import { changesApi, changesControlApi } from './changes'
import { controlApi, startApi } from './control'
import { doctorApi } from './doctor'
import type { OutputOf } from './endpoint'
import { extensionsApi } from './extensions'
import { externalApi } from './external'
import { machinesApi } from './machines'
import { remoteApi } from './remote'
import { reviewApi, reviewControlApi } from './review'
import { grantsApi, importsApi, setupApi } from './setup'
import { shipApi, shipControlApi } from './ship'
import { signInsApi } from './sign-ins'
import { slashCommandsApi } from './slash-commands'
import { viewsApi } from './views'
import { workflowControlApi, workflowsApi } from './workflows'
import { workspaceApi } from './workspace'

/** Carried out by the engine that drives the tree of their `run`. */
export const treeCommands = {
  ...controlApi,
  ...workflowControlApi,
  ...changesControlApi,
  ...reviewControlApi,
  ...shipControlApi,
}

export const api = {
  ...treeCommands,
  ...startApi,
  ...viewsApi,
  ...slashCommandsApi,
  ...setupApi,
  ...signInsApi,
  ...grantsApi,
  ...importsApi,
  ...workflowsApi,
  ...changesApi,
  ...reviewApi,
  ...shipApi,
  ...doctorApi,
  ...remoteApi,
  ...workspaceApi,
  ...archiveApi,
  ...extensionsApi,
  ...externalApi,
  ...machinesApi,
}

export type ApiName = keyof typeof api
export type ApiInput<N extends ApiName> = z.input<(typeof api)[N]['input']>
export type ApiOutput<N extends ApiName> = OutputOf<(typeof api)[N]>

/** Says what to read again. It carries no data, so a front end pays only for what it shows. */
export interface Changes {
  /** Trees whose runs, requests or budgets changed. Any of these may change `overview` and `usage` too. */
  trees: string[]
  /** Runs whose transcripts changed, streaming included. */
  transcripts: RunKey[]
  /** Settings, models, agents, trust or grants changed. */
  setup: boolean
  /** Another process wrote to the store, so anything may have changed. */
  everything: boolean
}

/** The engine as a front end sees it. A call that fails for a reason the person can act on rejects with a `Refusal`. */
export interface Client {
  call<N extends ApiName>(name: N, input: ApiInput<N>): Promise<ApiOutput<N>>
  /** The listener is called at most once a frame. Returns the function that unsubscribes. */
  subscribe(listener: (changes: Changes) => void): () => void
}
