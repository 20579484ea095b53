// Where a sandboxed command may connect. A host needs leave by its name, and a private address needs leave of its own.
import { isIP } from 'node:net'
import { hostAndPort } from '../../protocol/format'
import type { Access, Grant } from '../../protocol/permissions'
import { isLoopback, isPrivateAddress, plainHost } from '../../system/addresses'
import { isLiteral, wildcardAnyCase } from '../../system/wildcard'
import type { Policy } from './policy'
import { ask, consult, deny, type Finding, type Matcher, rulesFor } from './rules'

type NetworkAccess = Extract<Access, { kind: 'network' }>

const TOOL = 'network'
const WEB_PORTS = [80, 443]

/** As a card shows it. Connections that look the same share one card, as do those to a host's two web ports. */
export function asShown({ port, addresses, ...rest }: NetworkAccess): NetworkAccess {
  const own = addresses.filter(isPrivateAddress).sort()
  return { ...rest, port: own.length === 0 && port && WEB_PORTS.includes(port) ? undefined : port, addresses: own }
}

export function judgeNetwork(access: NetworkAccess, policy: Policy): Finding {
  const { host, port, addresses } = access
  const shown = asShown(access)
  const subject = hostAndPort(host, shown.port)
  const byName = rule(policy, host, port, matcher(host, port))
  const refusal = [byName, ...addresses.map((one) => addressRule(policy, one, port))].find(
    (finding) => finding?.action === 'deny',
  )
  if (refusal) return refusal

  const offer: Grant[] = [{ tool: TOOL, pattern: subject }]
  if (addresses.length === 0 || openAddresses(access, policy).length > 0) {
    const asked = byName ?? ask('A command wants to connect to this host. It waits, and stays in the sandbox.')
    if (asked.action === 'allow') return asked
    if (shown.addresses.length === 0) return { ...asked, grants: offer }
  }
  const places = shown.addresses.map((address) => hostAndPort(address, port))
  const where = `${host} ${isIP(host) ? 'is' : `leads to ${shown.addresses.join(' and ')},`} on this machine or a private network`
  if (byName?.rule?.action === 'allow')
    return deny(
      `${where}. That takes a rule which spells out the address, such as "network": {"${places[0]}": "allow"}.`,
    )
  const patterns = [...new Set([subject, ...places])]
  return ask(
    `${where}. The command waits, and stays in the sandbox.`,
    patterns.map((pattern) => ({ tool: TOOL, pattern })),
  )
}

/** Those that it may use without the person having seen them. */
export function openAddresses({ addresses, port }: NetworkAccess, policy: Policy): string[] {
  return addresses.filter((one) => !isPrivateAddress(one) || addressRule(policy, one, port)?.action === 'allow')
}

/** The ports of this machine's loopback that the person's rules and grants spell out. */
export function openLocalPorts(policy: Policy): number[] {
  const allowing = policy.sets.flatMap((set) => (set.mayAllow ? rulesFor(set, TOOL) : []))
  return [...allowing.filter(({ action }) => action === 'allow'), ...policy.grants.filter(({ tool }) => tool === TOOL)]
    .map(({ pattern }) => split(pattern))
    .filter(({ host, port }) => isLoopback(host) && /^\d+$/.test(port))
    .map(({ port }) => Number(port))
}

function rule(policy: Policy, host: string, port: number | undefined, matches: Matcher): Finding | undefined {
  return consult(policy, { tool: TOOL, subject: `Connecting to ${hostAndPort(host, port)}`, matches, offer: [] })
}

/** Only a pattern that spells an address out allows it. A catch-all is about names, and denies no address of an allowed one. */
function addressRule(policy: Policy, address: string, port: number | undefined): Finding | undefined {
  const matches = matcher(address, port)
  return rule(policy, address, port, (pattern, action) => {
    const { host } = split(pattern)
    return (action === 'allow' ? isLiteral(host) : host !== '*') && matches(pattern, action)
  })
}

function matcher(host: string, port: number | undefined): Matcher {
  return (pattern, action) => {
    const wanted = split(pattern)
    // `10.*` is about addresses, and must not allow the name `10.example.com`.
    if (action === 'allow' && /^\d[\d.*?]*$/.test(wanted.host) && !isIP(host)) return false
    return wildcardAnyCase(wanted.host, host) && wildcardAnyCase(wanted.port, String(port))
  }
}

/** People also paste a web address, of which the host and port count. */
function split(pattern: string): { host: string; port: string } {
  const text = pattern.trim().replace(/^[^/]*:\/\/|\/.*$/g, '')
  const [, host = text, port = '*'] = /^(\[.*\]|[^:]*):([^:]+)$/.exec(text) ?? []
  return { host: (isLiteral(host) && plainHost(host)) || host.replace(/^\[|\]$|\.$/g, ''), port }
}
