import type { FileDiff } from './api/changes'
import type { Caching } from './api/views'
import type { ToolCall } from './messages'
import { promptTokens, type Spend, TOUR } from './models'
import type { Access, Grant } from './permissions'
import type { Run } from './runs'
import { oneLine, plural } from './text'

export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000)
  if (seconds < 60) return `${seconds}s`
  const minutes = Math.floor(seconds / 60)
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`
}

export function formatTokens(count: number): string {
  if (count < 1000) return String(count)
  const [value, unit] = count < 999_500 ? [count / 1e3, 'k'] : [count / 1e6, 'M']
  return `${Number(value.toFixed(value < 10 ? 1 : 0))}${unit}`
}

export function formatUsd(usd: number): string {
  return `$${usd >= 0.00005 && usd < 0.00995 ? Number(usd.toPrecision(2)).toFixed(4) : usd.toFixed(2)}`
}

/** Marks a figure of this spend if any of it is an estimate. A tilde would strike text out in Markdown. */
export function markEstimate(spend: Pick<Spend, 'estimated'>, figure: string): string {
  return spend.estimated ? `≈${figure}` : figure
}

/** What that mark means, for where there is room to say it. */
export function explainEstimate({ estimated }: Spend): string {
  return `≈ marks an estimate: the provider's count was missing or cut off for ${plural(estimated, 'request')}.`
}

/** Whether a subscription paid for all that has no price. */
export function isOnSubscription({ unpriced, subscribed }: Pick<Spend, 'unpriced' | 'subscribed'>): boolean {
  return subscribed === unpriced && unpriced > 0
}

export function formatCost(spend: Pick<Spend, 'costUsd' | 'unpriced' | 'subscribed' | 'estimated'>): string {
  const known = markEstimate(spend, formatUsd(spend.costUsd))
  if (!spend.unpriced) return known
  if (isOnSubscription(spend)) return spend.costUsd ? `${known} + subscription` : 'subscription'
  return spend.costUsd ? `${known} + unknown` : 'cost unknown'
}

export function formatTraffic(spend: Spend): string {
  return `↑${markEstimate(spend, formatTokens(promptTokens(spend)))} ↓${markEstimate(spend, formatTokens(spend.output))}`
}

export function formatModel(ref: string): string {
  return ref === TOUR ? 'tour (scripted)' : ref
}

/** What a call is about, on one line: `src/a.ts` for a read, the command for a command. */
export function callSubject({ input }: Pick<ToolCall, 'input'>): string {
  if (Array.isArray(input.tasks)) return plural(input.tasks.length, 'task')
  if (typeof input.pattern === 'string' && input.path) return oneLine(`${input.pattern} in ${input.path}`, 160)
  const candidates = [input.command, input.pattern, input.path, input.label, ...Object.values(input)]
  return oneLine(candidates.find((value) => typeof value === 'string') ?? '', 160)
}

export function hostAndPort(host: string, port?: number): string {
  const name = host.includes(':') ? `[${host}]` : host
  return port ? `${name}:${port}` : name
}

/** The exact command, path or address that an approval is about. */
export function accessSubject(access: Access): string {
  if (access.kind === 'command') return access.command
  if (access.kind === 'fetch') return access.url
  if (access.kind === 'network') return hostAndPort(access.host, access.port)
  return 'path' in access ? access.path : access.subject
}

const GRANT_VERBS: Record<string, string> = {
  bash: '',
  unsandboxed: '',
  read: 'reading ',
  edit: 'editing ',
  fetch: 'fetching ',
  network: 'connecting to ',
  machine: 'sending the project to ',
  external_directory: 'access to ',
}

/** All that a grant allows, to follow "Allow": the words before its pattern, the pattern if it says anything, and the words after. */
export function describeGrant({ tool, pattern, exact }: Grant): [before: string, pattern: string, after: string] {
  const after = tool === 'unsandboxed' ? ' outside the sandbox' : ''
  if (exact) return ['exactly ', pattern, after]
  if (pattern === '*') return [tool === 'edit' ? 'all edits' : `all uses of ${tool}`, '', after]
  return [GRANT_VERBS[tool] ?? `${tool} `, pattern, after]
}

export function formatGrants(grants: Grant[]): string {
  return grants.map((grant) => describeGrant(grant).join('')).join(', ')
}

/** Why a run's request is held up and for how long, if it is. */
export function explainWait(run: Pick<Run, 'status' | 'pause' | 'retrying' | 'retryAt'>, now: number) {
  const { status, pause, retrying, retryAt = 0 } = run
  if (!retrying || !(status === 'running' || pause === 'rate-limit' || pause === 'usage-limit')) return undefined
  const when = retryAt > now ? ` in ${formatDuration(Math.max(1000, retryAt - now))}` : ''
  if (pause !== 'usage-limit') return `Trying again${when}: ${retrying}`
  return when ? `Resumes${when}: ${retrying}` : retrying
}

export function explainCaching({ cacheSavedUsd: saved, cacheExpiredUsd: lost }: Caching): string | undefined {
  if (!saved && !lost) return undefined
  const net = saved < 0 ? `has so far cost ${formatUsd(-saved)} more than it saved` : `saved ${formatUsd(saved)}`
  return `Caching ${net}. Expired caches cost ${formatUsd(lost)}.`
}

export function diffsAsText(files: FileDiff[]): string {
  const sections = files.map(({ path, status, diff, omitted, modes }) => {
    const notes = [status, modes?.join(' → '), omitted && `not shown: ${omitted}`].filter(Boolean).join(', ')
    return `diff ${JSON.stringify(path).slice(1, -1)} (${notes})${diff && '\n'}${diff}`
  })
  return sections.join('\n')
}
