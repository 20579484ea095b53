// The person's own allow rules, servers and hooks in other programs. They widen what can happen, so each waits for a yes.
import { hash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import type { Offer } from '../../../protocol/api/setup'
import { listRules } from '../../../protocol/permissions'
import type { Settings } from '../../../protocol/settings'
import { isRecord } from '../../../system/documents'
import { statOf } from '../../../system/files'
import { literalHead } from '../../../system/wildcard'
import type { Rule } from '../agents/rights'
import { describeHook, type Hook, readHooks } from '../hooks/definitions'
import { readServerEntries, targetOf } from '../plugins/server-specs'
import { covers } from '../rules/tool-names'
import type { SettingEdit } from '../settings/config-edit'
import type { OtherSettings } from './other-tools'

export type Adoptable = Omit<Offer, 'declined'> & { rule?: Rule; hook?: Hook; edit?: SettingEdit }

/** All that `settings` lacks so far. `state` is Claude Code's `.claude.json`, which holds its servers. */
export function findOffers(
  settings: Settings,
  { others, state, project }: { others: OtherSettings[]; state: string; project?: string },
  skipped: string[],
): Adoptable[] {
  const own = listRules(settings.permission).map((rule) => ({ ...rule, pattern: rule.pattern ?? '*' }))
  const ownHooks = readHooks(settings.hooks, '', []).map(describeHook)

  const rules = others.flatMap(({ file, allowed }) =>
    allowed.flatMap((rule) => {
      const text = `${rule.tool} ${rule.pattern}`
      const related = own.filter(({ tool }) => covers(tool, rule.tool) || covers(rule.tool, tool))
      if (related.some(({ tool, pattern, action }) => `${tool} ${pattern}` === text && action === 'allow')) return []
      if (!related.some((mine) => wouldLoosen(rule, mine))) return { kind: 'rule' as const, file, text, rule }
      skipped.push(`${file}: allowing ${text} is skipped: it could override a rule in your config.`)
      return []
    }),
  )
  const hooks = others.flatMap(({ file, hooks }) =>
    hooks
      .map((hook) => ({ kind: 'hook' as const, file, text: describeHook(hook), hook }))
      .filter(({ text }) => !ownHooks.includes(text)),
  )
  const blocks = [
    { file: state, block: claudeServers(state, project, skipped) },
    ...others.map(({ file, servers }) => ({ file, block: openCodeServers(servers) })),
  ]
  const servers = blocks.flatMap(({ file, block }) =>
    [...readServerEntries({ mcpServers: block }, file, skipped)]
      .filter(([name]) => !Object.hasOwn(settings.mcp, name))
      .map(([name, { command, args, env, url, headers }]) => {
        const written = JSON.stringify(url ? { url, headers } : { command, args, env })
        const edit = { path: ['mcp', name], value: JSON.parse(written.replace(/\$\{(\w+)\}/g, '{env:$1}')) }
        return { kind: 'server' as const, file, text: `${name}: ${targetOf({ url, command, args })}`, edit }
      }),
  )
  const all = [...rules, ...servers, ...hooks].map((offer) => ({
    ...offer,
    id: hash('sha256', offer.kind + offer.text),
  }))
  return [...new Map(all.map((offer) => [offer.id, offer])).values()]
}

/** An adopted rule goes last, where it wins. A tool's default of asking is there to have exceptions. */
function wouldLoosen(allowed: Rule, mine: Rule): boolean {
  if (mine.action === 'allow' || (mine.action === 'ask' && mine.pattern === '*' && allowed.pattern !== '*'))
    return false
  if (!['bash', 'subagent', 'skill'].includes(allowed.tool)) return true
  const [one, other] = [literalHead(allowed.pattern), literalHead(mine.pattern)]
  return one.startsWith(other) || other.startsWith(one)
}

export function editsToAdopt(settings: Settings, offers: Adoptable[]): SettingEdit[] {
  const entries = new Map(Object.entries(settings.permission))
  const groups = new Map(Object.entries(settings.hooks).map(([event, { length }]) => [event, length]))
  return offers.flatMap(({ rule, hook, edit }): SettingEdit[] => {
    if (rule) {
      const entry = entries.get(rule.tool)
      const path = ['permission', rule.tool]
      entries.set(rule.tool, {})
      if (typeof entry === 'object') return [{ path: [...path, rule.pattern], value: 'allow' }]
      return [{ path, value: { ...(entry && { '*': entry }), [rule.pattern]: 'allow' } }]
    }
    if (!hook) return edit ? [edit] : []
    const { event, matcher, ...handler } = hook
    const group = { matcher, hooks: [{ type: 'command', ...handler }] }
    const count = groups.get(event) ?? 0
    groups.set(event, count + 1)
    return [count ? { path: ['hooks', event, count], value: group } : { path: ['hooks', event], value: [group] }]
  })
}

/** The file is written by a program, and often has megabytes of history. */
function claudeServers(file: string, project: string | undefined, skipped: string[]): Record<string, unknown> {
  if (!statOf(file)?.isFile()) return {}
  try {
    const { mcpServers, projects } = JSON.parse(new TextDecoder().decode(readFileSync(file)))
    return { ...mcpServers, ...(project && projects?.[project]?.mcpServers) }
  } catch {
    skipped.push(`${file}: its MCP servers are skipped: it cannot be read as JSON.`)
    return {}
  }
}

function openCodeServers(block: unknown): Record<string, unknown> {
  const servers = Object.entries(Object(Object(block).servers ?? block)).flatMap(([name, entry]) => {
    if (!isRecord(entry)) return []
    const [command, ...args] = [entry.command].flat()
    return [[name, { ...entry, command, args, env: entry.environment }]]
  })
  return Object.fromEntries(servers)
}
