import { z } from 'zod'
import type { Agent } from '../agents'
import type { Model } from '../models'
import type { DeadRule, StoredGrant } from '../permissions'
import type { Settings } from '../settings'
import { returns } from './endpoint'

const project = z.string().min(1)

export interface SettingsView {
  /** In force, with the project's if one was named. Keys are left out. */
  settings: Settings
  file: string
  /** Each names its file, line and key. While there are any, the last good settings apply. */
  problems: string[]
  /** Keys of the project's config that had no effect, because a project can only tighten and defines no provider. */
  ignored: string[]
  /** What the project's config changes of the user's settings, such as `mode to "read-only"`. */
  overridden: string[]
  /** The user's rules that can never decide anything. */
  deadRules: DeadRule[]
  /** A sentence, naming the file, for each of those and of the project's. */
  ruleWarnings: { user: string[]; project: string[] }
}

export interface ProviderView {
  id: string
  name: string
  kind: 'built-in' | 'custom'
  /** Where its key comes from. Null: it has none. */
  key: 'environment' | 'keychain' | 'file' | 'config' | 'not-needed' | 'cloud' | null
  /** It can be signed in to: for a key, or for a plan, whose tokens then count as its key. */
  signIn?: 'key' | 'plan'
  /** It can use its cloud's usual credentials. An entry in the config turns that on. */
  cloud?: boolean
  /** The variable that holds, or could hold, its key. */
  variable?: string
}

export interface ModelsView {
  /** Those that can be used now; the tour is last. */
  models: Omit<Model, 'native'>[]
  providers: ProviderView[]
  /** What a new conversation uses, with any thinking suffix. Null on a first run with no key. */
  default: string | null
  /** Servers that Settings offers, at their usual addresses. */
  localServers: { id: string; name: string; baseUrl: string }[]
}

export interface TrustView {
  /** `not-needed`: the project has nothing that would load. */
  state: 'trusted' | 'declined' | 'undecided' | 'not-needed'
  /** What would load, a line each. */
  items: string[]
  /** For a project that was trusted: the hooks and servers that are new since. Only these are held back. */
  changed?: string[]
}

/** One of the person's own allow rules, MCP servers or hooks in another tool. */
export interface Offer {
  id: string
  kind: 'rule' | 'server' | 'hook'
  file: string
  text: string
  /** They have been asked about it, so it waits in Settings only. */
  declined: boolean
}

export interface ImportsView {
  /** Other tools' deny and ask rules, which are in force. */
  rules: { file: string; text: string }[]
  /** Those in force, from all places. */
  hooks: string[]
  offers: Offer[]
  /** Each names a file, what in it has no effect, and why. */
  skipped: string[]
}

export const setupApi = {
  settings: returns<SettingsView>('read')(z.object({ project: project.optional() })),
  /** Edits the user's `config.json`, keeping its comments. No value removes the key. */
  setSetting: returns('owner')(
    z.object({ path: z.array(z.union([z.string(), z.int().min(0)])).min(1), value: z.json().optional() }),
  ),
  /** Adds a rule to the user's config at a place where it takes effect. Refuses one that could never match. */
  addRule: returns('owner')(
    z.object({
      tool: z.string().trim().min(1),
      pattern: z.string().trim().min(1).nullable(),
      action: z.enum(['allow', 'ask', 'deny']),
    }),
  ),
  models: returns<ModelsView>('read')(z.object({ project: project.optional() })),
  /** A null key removes the stored one. */
  setKey: returns('owner')(
    z.object({
      provider: z.string().min(1),
      key: z.string().trim().min(1).max(4096).nullable(),
    }),
  ),
  /** Reads the server's model list and saves it as a provider. Returns the references. */
  addLocalServer: returns<string[]>('owner')(
    z.object({
      id: z.string().min(1),
      baseUrl: z.url({ protocol: /^https?$/, error: 'Give an address such as http://localhost:8080.' }),
    }),
  ),
  agents: returns<Agent[]>('read')(z.object({ project: project.optional() })),
  trust: returns<TrustView>('read')(z.object({ project })),
  /** With `remember` false it lasts only as long as this engine. */
  setTrust: returns('owner')(
    z.object({
      project,
      trusted: z.boolean(),
      remember: z.boolean().default(true),
    }),
  ),
}

export const importsApi = {
  /** With `brief`, instructions, commands and plugins are not looked through for what is skipped. */
  imports: returns<ImportsView>('owner')(z.object({ project: project.optional(), brief: z.boolean().optional() })),
  /** Takes the ids of offers. */
  adopt: returns('owner')(
    z.object({
      project: project.optional(),
      adopt: z.array(z.string()).default([]),
      decline: z.array(z.string()).default([]),
    }),
  ),
}

export const grantsApi = {
  grants: returns<StoredGrant[]>('read')(z.object({})),
  revokeGrant: returns('owner')(z.object({ id: z.int() })),
}
