import type { Access, Approved, Confinement, Grant } from '../../protocol/permissions'
import { isLiteral, wildcard, wildcardAnyCase } from '../../system/wildcard'
import { ALLOWED_BY_MODE, ask, consult, deny, type Finding, refuseChange } from './findings'
import { judgePath, secretName } from './paths'
import { locate, placeMatchers, slashed } from './places'
import { modeOf, type Policy } from './policy'
import type { Matcher } from './rules'
import { urlMatcher } from './urls'

export type { Policy }

export type Verdict =
  /** `reason` is for the model and the person, and names the rule and its set. */
  | { action: 'deny'; reason: string }
  | {
      action: 'allow' | 'ask'
      /** A sentence for the card. */
      why: string
      /** Once these are stored, the same access is allowed. Empty if only once is safe. */
      grants: Grant[]
      /** For an access with a path: the real one, which the tool must use. */
      path?: string
      /** For a command: the sandbox that it must run in. */
      confinement?: Confinement
      /** For a path or a command: how far the person's rules, grants and mode vouch for it. */
      approved?: Approved
    }

/** Decides whether a tool call runs, asks or is refused. Looks at the file system, and changes nothing. */
export async function judge(access: Access, policy: Policy): Promise<Verdict> {
  switch (access.kind) {
    case 'read':
    case 'edit':
    case 'directory': {
      const place = locate(access.path)
      if (!place) return verdict(deny('The path cannot be resolved: it is malformed, too long, or a loop of links.'))
      // Only a pattern that names a secret file lets it be read unasked, whereas allowing the tool opens no secret.
      const approved = modeOf(policy) === 'full' || secretName(place, policy) ? 'all' : 'none'
      return verdict(judgePath(access, place, policy), { path: place.real, approved })
    }
    case 'command': {
      const { judgeCommand } = await import('./commands')
      const { finding, ...rest } = await judgeCommand(access, policy)
      return verdict(finding, rest)
    }
    case 'fetch':
      return verdict(judgeFetch(access.tool, access.url, policy))
    case 'foreign':
      return verdict(judgeForeign(access, policy))
    case 'plain':
      return verdict(judgeSubject(access, policy, grantFor(access.tool, access.subject)) ?? ALLOWED_BY_MODE)
  }
}

/** For each path, whether `read` would run unasked. Searches show only these. */
export function readable(paths: string[], policy: Policy): boolean[] {
  const matcherFor = placeMatchers(policy)
  return paths.map((path) => {
    const place = locate(path)
    return !!place && judgePath({ kind: 'read', tool: 'read' }, place, policy, matcherFor(place)).action === 'allow'
  })
}

/** The policy for the results of a search that the person just approved at this real path. Secrets below it stay hidden. */
export function withApprovedSearch(policy: Policy, path: string): Policy {
  return { ...policy, grants: [...policy.grants, ...grantFor('read', slashed(path))] }
}

function verdict(
  { action, why, grants }: Finding,
  extra?: { path?: string; confinement?: Confinement; approved?: Approved },
): Verdict {
  return action === 'deny' ? { action, reason: why } : { action, why, grants, ...extra }
}

function grantFor(tool: string, subject: string): Grant[] {
  return isLiteral(subject) ? [{ tool, pattern: subject }] : []
}

function askShortOfFull(policy: Policy, why: string, offer: Grant[]): Finding {
  return modeOf(policy) === 'full' ? ALLOWED_BY_MODE : ask(why, offer)
}

function judgeFetch(tool: string, address: string, policy: Policy): Finding {
  const url = URL.parse(address)
  if (!url || !/^https?:$/.test(url.protocol)) return deny('Only http and https addresses can be fetched.')
  const origin = url.origin.replace(/\.(?=:|$)/, '')
  const offer = isLiteral(origin) ? [{ tool, pattern: `${origin}/*` }] : []
  return (
    consult(policy, { tool, subject: `Fetching ${url.href}`, matches: urlMatcher(url), offer }) ??
    askShortOfFull(policy, `It sends a request to ${url.host}.`, offer)
  )
}

function judgeForeign(access: Extract<Access, { kind: 'foreign' }>, policy: Policy): Finding {
  const { tool, subject, readOnly } = access
  if (!readOnly && modeOf(policy) === 'read-only') return refuseChange(`${tool}, which may change things, is refused`)
  // An MCP tool does one kind of thing, whereas an external agent's actions can be anything.
  const offer = tool.startsWith('mcp__') && isLiteral(tool) ? [{ tool, pattern: '*' }] : grantFor(tool, subject)
  return judgeSubject(access, policy, offer) ?? askShortOfFull(policy, `${tool} runs outside the sandbox.`, offer)
}

function judgeSubject({ tool, subject }: { tool: string; subject: string }, policy: Policy, offer: Grant[]) {
  const matches: Matcher = (pattern, action) => (action === 'allow' ? wildcard : wildcardAnyCase)(pattern, subject)
  return consult(policy, { tool, subject: `This use of ${tool}`, matches, offer })
}
