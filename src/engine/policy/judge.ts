import { basename, resolve } from 'node:path'
import type { Access, Approved, Confinement, Grant } from '../../protocol/permissions'
import { slashed } from '../../system/paths'
import { mayHoldSecrets } from '../../system/sensitive-paths'
import { isLiteral, wildcard, wildcardAnyCase } from '../../system/wildcard'
import type { ResolvedPath } from '../../workspace/interface'
import { decideOnFacts, Facts, type InformedPolicy } from './facts'
import { judgeNetwork } from './network'
import { judgePath, pathMatchers, secretName } from './paths'
import { modeOf, type Policy } from './policy'
import { ALLOWED_BY_MODE, ask, consult, deny, type Finding, type Matcher, refuseChange } from './rules'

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
      /** For a command: it may show what git holds in pieces, which redaction cannot follow. */
      cutsUpHistory?: boolean
      /** For a command: its result must wait until the secrets in git's history are known. */
      mayShowHistory?: boolean
      /** From `judgeAsWritten`: the verdict holds only if no link lies on these paths. */
      unlessLinked?: string[]
    }

/** Decides whether a tool call runs, asks or is refused. May ask the workspace for facts, and changes nothing. */
export async function judge(access: Access, policy: Policy): Promise<Verdict> {
  switch (access.kind) {
    case 'read':
    case 'edit':
    case 'directory':
      return decideOnFacts(policy, (informed) => judgePathAccess(access, informed))
    case 'command': {
      const { judgeCommand } = await import('./commands')
      const { finding, ...rest } = await decideOnFacts(policy, (informed) => judgeCommand(access, informed))
      return verdict(finding, rest)
    }
    case 'fetch':
      return verdict(judgeFetch(access, policy))
    case 'network':
      return verdict(judgeNetwork(access, policy))
    case 'foreign':
      return verdict(judgeForeign(access, policy))
    case 'plain':
      if (access.tool === 'machine') return verdict(judgeMachine(access, policy))
      return verdict(judgeSubject(access, policy, grantFor(access.tool, access.subject)) ?? ALLOWED_BY_MODE)
  }
}

/**
 * Spares an ordinary read the round trip for facts. Unless its name is that of a secret file, a path that is allowed as it is
 * written can only turn out otherwise through a link, which the workspace can rule out as it runs the tool.
 */
export async function judgeAsWritten(access: Access, policy: Policy): Promise<Verdict> {
  if (access.kind === 'read' && !mayHoldSecrets(basename(resolve(access.path)))) {
    const facts = new Facts()
    const guess = judgePathAccess(access, { ...policy, facts })
    if (guess.action === 'allow') return { ...guess, unlessLinked: facts.takeGuesses()?.paths }
  }
  return judge(access, policy)
}

function judgePathAccess(access: Extract<Access, { path: string }>, policy: InformedPolicy): Verdict {
  const resolved = policy.facts.resolve(access.path)
  if (!resolved) return verdict(deny('The path cannot be resolved: it is malformed, too long, or a loop of links.'))
  // Only a pattern that names a secret file lets it be read unasked, whereas allowing the tool opens no secret.
  const approved = modeOf(policy) === 'full' || secretName(resolved, policy) ? 'all' : 'none'
  return verdict(judgePath(access, resolved, policy), { path: resolved.real, approved })
}

/** For each path, whether `read` would run unasked. Searches show only these, and send the paths `resolved` as well. */
export function readable(paths: string[], policy: Policy, resolved?: (ResolvedPath | null)[]): Promise<boolean[]> {
  const decide = (informed: InformedPolicy) => {
    const matcherFor = pathMatchers(informed)
    return paths.map((path) => {
      const resolved = informed.facts.resolve(path)
      return (
        !!resolved &&
        judgePath({ kind: 'read', tool: 'read' }, resolved, informed, matcherFor(resolved)).action === 'allow'
      )
    })
  }
  return decideOnFacts(policy, decide, resolved && new Facts().learn({ paths }, { paths: resolved }))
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

function judgeFetch({ tool, url: address, ownServer }: Extract<Access, { kind: 'fetch' }>, policy: Policy): Finding {
  const url = URL.parse(address)
  if (!url || !/^https?:$/.test(url.protocol)) return deny('Only http and https addresses can be fetched.')
  const origin = url.origin.replace(/\.(?=:|$)/, '')
  const offer = isLiteral(origin) ? [{ tool, pattern: `${origin}/*` }] : []
  return (
    consult(policy, { tool, subject: `Fetching ${url.href}`, matches: urlMatcher(url), offer }) ??
    (ownServer ? ALLOWED_BY_MODE : askShortOfFull(policy, `It sends a request to ${url.host}.`, offer))
  )
}

function judgeForeign(access: Extract<Access, { kind: 'foreign' }>, policy: Policy): Finding {
  const { tool, subject, readOnly } = access
  if (!readOnly && modeOf(policy) === 'read-only') return refuseChange(`${tool}, which may change things, is refused`)
  // An MCP tool does one kind of thing, whereas an external agent's actions can be anything.
  const offer = tool.startsWith('mcp__') && isLiteral(tool) ? [{ tool, pattern: '*' }] : grantFor(tool, subject)
  return judgeSubject(access, policy, offer) ?? askShortOfFull(policy, `${tool} runs outside the sandbox.`, offer)
}

function judgeMachine(access: Extract<Access, { kind: 'plain' }>, policy: Policy): Finding {
  const offer = grantFor(access.tool, access.subject)
  const why = `The project's files, apart from secrets, are sent to the machine "${access.subject}".`
  return judgeSubject(access, policy, offer) ?? askShortOfFull(policy, why, offer)
}

function judgeSubject({ tool, subject }: { tool: string; subject: string }, policy: Policy, offer: Grant[]) {
  const matches: Matcher = (pattern, action) => (action === 'allow' ? wildcard : wildcardAnyCase)(pattern, subject)
  return consult(policy, { tool, subject: `This use of ${tool}`, matches, offer })
}

const PATTERN = /^(?:([^/]*):\/\/)?([^/]*)(.*)$/s

/** Scheme, host and path are matched apart, so that no path or user name can pass for an allowed host. */
function urlMatcher(url: URL): Matcher {
  const hostname = url.hostname.replace(/\.$/, '')
  const host = url.port ? `${hostname}:${url.port}` : hostname
  const path = url.pathname + url.search
  const plainPath = path.replace(/%[0-7][\da-f]/gi, decodeURIComponent)
  return (pattern, action) => {
    const [, scheme = '*', hostPattern = '', rest] = PATTERN.exec(pattern) ?? []
    const pathPattern = rest || '*'
    if (action === 'allow')
      return (
        wildcardAnyCase(`${scheme}:`, url.protocol) && wildcardAnyCase(hostPattern, host) && wildcard(pathPattern, path)
      )
    if (wildcardAnyCase(pattern, url.href)) return true
    return (
      wildcardAnyCase(`${scheme}:`, url.protocol) &&
      [host, hostname].some((name) => wildcardAnyCase(hostPattern, name)) &&
      [path, plainPath].some((spelling) => wildcardAnyCase(pathPattern, spelling))
    )
  }
}
