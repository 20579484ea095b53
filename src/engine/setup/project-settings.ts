import { MODES } from '../../protocol/permissions'
import type { Settings } from '../../protocol/settings'
import type { Config } from './config-parse'

/** For each key, what comes of the user's value and the project's. */
type Merges<T> = { [K in keyof T]-?: (user: T[K], project: T[K]) => T[K] }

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

const SUBAGENTS: Merges<Settings['subagents']> = {
  forksPerTask: lowerLimit,
  maxRunning: lowerLimit,
  maxPerMessage: lowerLimit,
  maxDepth: lowerLimit,
  maxSteps: lowerLimit,
  budgetUsd: lowerLimit,
  budgetTokens: lowerLimit,
  fork: (user, project) => user && project,
  models: fewerModels,
  model: override,
  thinking: override,
  systemPromptMode: override,
  backgroundNotify: override,
  processes: override,
}

const WORKFLOWS: Merges<Settings['workflows']> = {
  approve: (user, project) => user || project,
  // Here 0 means that every added step asks.
  growthWithoutAsking: Math.min,
  maxSteps: lowerLimit,
}

/** Lays a trusted project's config over the user's settings. Every key has to say how, so none widens by oversight. */
export function applyProject(user: Settings, { given, settings }: Config): Settings {
  return merge(user, settings, given, {
    $schema: keep,
    providers: keep,
    permission: keep,
    history: keep,
    mode: (mine, theirs) => (MODES.indexOf(theirs) < MODES.indexOf(mine) ? theirs : mine),
    subagents: (mine, theirs) => merge(mine, theirs, given.subagents, SUBAGENTS),
    workflows: (mine, theirs) => merge(mine, theirs, given.workflows, WORKFLOWS),
    worktree: (mine, theirs) => merge(mine, theirs, given.worktree, { copy: override, setup: override }),
    agent: byName,
    mcp: byName,
    acp: byName,
    model: override,
    idleTimeoutSeconds: override,
    theme: override,
  })
}

function merge<T extends object>(user: T, project: T, given: object | undefined, merges: Merges<T>): T {
  const result = { ...user }
  for (const key of Object.keys(given ?? {}) as (keyof T)[]) result[key] = merges[key](user[key], project[key])
  return result
}

/** The keys of a project's config that did not take effect as written. */
export function ignoredKeys({ given }: Config, inForce: Settings): string[] {
  const differing = (block: 'subagents' | 'workflows') => {
    const values = new Map(Object.entries(inForce[block]))
    return Object.entries(given[block] ?? {})
      .filter(([key, value]) => String(value) !== String(values.get(key)))
      .map(([key]) => `${block}.${key}`)
  }
  return [
    ...Object.keys(given.providers ?? {}).map((id) => `providers.${id}`),
    ...(given.mode && given.mode !== inForce.mode ? ['mode'] : []),
    ...differing('subagents'),
    ...differing('workflows'),
  ]
}
