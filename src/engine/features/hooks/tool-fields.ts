// Hooks are written for Claude Code, so they see its names for tools and for their fields.
import { wildcard } from '../../../system/wildcard'
import { claudeRules } from '../../config/imports/rules'
import { covers } from '../../config/rules/tool-names'
import { absolutePath, type Call } from '../../runtime/tool'

/** For each of our tools: its names there, the present one first, and the fields that are named otherwise. */
const THEIRS: Record<string, { names: string[]; fields?: Record<string, string> }> = {
  read: { names: ['Read'], fields: { path: 'file_path' } },
  write: { names: ['Write'], fields: { path: 'file_path' } },
  edit: {
    names: ['Edit', 'MultiEdit'],
    fields: { path: 'file_path', old: 'old_string', new: 'new_string', all: 'replace_all' },
  },
  ls: { names: ['LS'] },
  find: { names: ['Glob'] },
  grep: { names: ['Grep'] },
  bash: { names: ['Bash'], fields: { background: 'run_in_background', unsandboxed: 'dangerouslyDisableSandbox' } },
  fetch: { names: ['WebFetch'] },
  subagent: { names: ['Agent', 'Task'], fields: { task: 'prompt', agent: 'subagent_type', label: 'description' } },
  skill: { names: ['Skill'], fields: { name: 'skill' } },
  ask_user: { names: ['AskUserQuestion'] },
}

/** All that a matcher may call the tool. The first is what the hook is told. */
export function namesOf({ name, input }: Pick<Call, 'name' | 'input'>): string[] {
  // A hook for Bash counts on there being a command.
  if (name === 'bash' && input.command === undefined) return ['BashOutput']
  return [...(THEIRS[name]?.names ?? []), name]
}

export function theirInput({ session, name, input }: Pick<Call, 'session' | 'name' | 'input'>): Call['input'] {
  const known = THEIRS[name]
  if (!known) return input
  const whole = typeof input.path === 'string' ? { ...input, path: absolutePath(session, input.path) } : input
  return Object.fromEntries(Object.entries(whole).map(([field, value]) => [known.fields?.[field] ?? field, value]))
}

export function ourInput({ name }: Call, input: Call['input']): Call['input'] {
  const ours = new Map(Object.entries(THEIRS[name]?.fields ?? {}).map(([our, their]) => [their, our]))
  return Object.fromEntries(Object.entries(input).map(([field, value]) => [ours.get(field) ?? field, value]))
}

/** A hook's `if`, such as `Bash(git push *)`. In doubt the hook runs: the pattern may match anywhere in the subject. */
export function meetsCondition(condition: string, { session, name, input }: Call): boolean {
  const subject = typeof input.path === 'string' ? absolutePath(session, input.path) : (input.command ?? input.url)
  const rules = claudeRules(condition, 'ask', { root: session.run().root })
  if (typeof rules === 'string') return true
  const fits = (pattern: string) => wildcard(`*${pattern.replace(/^[.~]\/|\*\*\//g, '')}*`, String(subject))
  return rules.some(({ tool, pattern }) => covers(tool, name) && (subject === undefined || fits(pattern)))
}
