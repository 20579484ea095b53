import { z } from 'zod'
import { MODES } from '../../../protocol/permissions'
import { isPersonal, type Personal, type Settings, settingsSchema } from '../../../protocol/settings'
import type { ConfigFile } from './config-parse'

type Shape = typeof settingsSchema.shape
type BlockShape<K extends 'subagents' | 'workflows' | 'worktree'> = ReturnType<Shape[K]['unwrap']>['shape']

/** For each key that a project may set, what comes of the user's value and the project's. */
type Merges<S> = {
  [K in keyof S as S[K] extends Personal ? never : K]: (user: z.output<S[K]>, project: z.output<S[K]>) => z.output<S[K]>
}

const override = <T>(_user: T, project: T) => project
const keep = <T>(user: T) => user
const byName = <T extends object>(user: T, project: T) => ({ ...user, ...project })
/** 0 is unlimited, so it is the widest. */
const lowerLimit = (user: number, project: number) => (user && project ? Math.min(user, project) : user || project)

/** An empty list allows every model, so lists with nothing in common must not come to that. */
function fewerModels(user: string[], project: string[]): string[] {
  const both = user.length ? project.filter((model) => user.includes(model)) : project
  return both.length ? both : user
}

const SUBAGENTS: Merges<BlockShape<'subagents'>> = {
  forksPerTask: lowerLimit,
  maxRunning: lowerLimit,
  maxPerMessage: lowerLimit,
  maxDepth: lowerLimit,
  maxSteps: lowerLimit,
  budgetUsd: lowerLimit,
  budgetTokens: lowerLimit,
  fork: (user, project) => user && project,
  checkTimeoutSeconds: override,
  models: fewerModels,
  model: override,
  thinking: override,
  systemPromptMode: override,
  backgroundNotify: override,
  processes: override,
}

const WORKFLOWS: Merges<BlockShape<'workflows'>> = {
  approve: (user, project) => user || project,
  // Here 0 means that every added step asks.
  growthWithoutAsking: Math.min,
  maxSteps: lowerLimit,
}

const WORKTREE: Merges<BlockShape<'worktree'>> = { dependencies: override, copy: override, setup: override }

/** Lays a trusted project's config over the user's settings. A key is `personal` or says how, so none widens by oversight. */
export function applyProject(user: Settings, { given, settings }: ConfigFile): Settings {
  return merge(user, settings, given, {
    $schema: keep,
    permission: keep,
    // A project's run beside the person's, once each is trusted.
    hooks: keep,
    mode: (mine, theirs) => (MODES.indexOf(theirs) < MODES.indexOf(mine) ? theirs : mine),
    subagents: (mine, theirs) => merge(mine, theirs, given.subagents, SUBAGENTS),
    workflows: (mine, theirs) => merge(mine, theirs, given.workflows, WORKFLOWS),
    worktree: (mine, theirs) => merge(mine, theirs, given.worktree, WORKTREE),
    agent: byName,
    mcp: byName,
    acp: byName,
    model: override,
    renewCache: override,
    idleTimeoutSeconds: override,
    theme: override,
  } satisfies Merges<Shape>)
}

function merge<T extends object>(
  user: T,
  project: T,
  given: object | undefined,
  merges: NoInfer<{ [K in keyof T]?: (user: T[K], project: T[K]) => T[K] }>,
): T {
  const result = { ...user }
  for (const key of Object.keys(given ?? {}) as (keyof T)[]) {
    const combine = merges[key] ?? keep
    result[key] = combine(user[key], project[key])
  }
  return result
}

/** The keys of a project's config that did not take effect as written. */
export function ignoredKeys({ given }: ConfigFile, inForce: Settings): string[] {
  const differing = (block: 'subagents' | 'workflows') => {
    const values = new Map(Object.entries(inForce[block]))
    return Object.entries(given[block] ?? {})
      .filter(([key, value]) => String(value) !== String(values.get(key)))
      .map(([key]) => `${block}.${key}`)
  }
  const keys = [
    ...personalKeys(settingsSchema, given),
    ...(given.mode && given.mode !== inForce.mode ? ['mode'] : []),
    ...differing('subagents'),
    ...differing('workflows'),
  ]
  return [...new Set(keys)]
}

/** The `personal` settings that are given. Of a block, each of its keys is named. */
function personalKeys(schema: z.ZodObject, given: object): string[] {
  return Object.entries(given).flatMap(([key, value]) => {
    const field: z.ZodType = schema.shape[key]
    const isBlock = typeof value === 'object' && value !== null && !Array.isArray(value)
    const below = (keys: string[]) => keys.map((inner) => `${key}.${inner}`)
    if (isPersonal(field)) return isBlock ? below(Object.keys(value)) : key
    const block = field instanceof z.ZodPrefault && field.unwrap()
    return block instanceof z.ZodObject ? below(personalKeys(block, value)) : []
  })
}

/** Each setting that differs, with its value in force. A block of named entries is only named: it may hold secrets. */
export function overrides(own: object, inForce: object, above = ''): string[] {
  return Object.entries(inForce).flatMap(([key, value]) => {
    const usual = (own as Record<string, unknown>)[key]
    if (JSON.stringify(usual) === JSON.stringify(value)) return []
    if (typeof value !== 'object' || value === null || Array.isArray(value))
      return `${above}${key} to ${JSON.stringify(value)}`
    return above ? above + key : overrides(usual ?? {}, value, `${key}.`)
  })
}
