import { basename, dirname, sep } from 'node:path'
import type { Grant } from '../../protocol/permissions'
import { isWithin, slashed } from '../../system/paths'
import { CREDENTIAL_PATHS, isEnvFile, RIGHTS_NAMES } from '../../system/sensitive-paths'
import { isLiteral } from '../../system/wildcard'
import type { ResolvedPath } from '../../workspace/interface'
import type { InformedPolicy } from './facts'
import { ALLOWED_BY_MODE, ask, consult, deny, type Finding, isGranted, refuseChange, strictest } from './findings'
import { isAnchored, isInProject, placeMatchers } from './places'
import { modeOf, type Policy } from './policy'
import { evaluate, type Matcher } from './rules'

export interface PathUse {
  kind: 'read' | 'edit' | 'directory'
  tool: string
  /** The use is part of a command that is sandboxed or free to do anything: only rules and guarded places hold it up. */
  lenient?: boolean
}

const ALL_EDITS: Grant = { tool: 'edit', pattern: '*' }

export function judgePath(
  use: PathUse,
  place: ResolvedPath,
  policy: InformedPolicy,
  matches: Matcher = placeMatchers(policy)(place),
): Finding {
  const mode = modeOf(policy)
  const { kind, tool, lenient } = use
  if (kind === 'edit' && mode === 'read-only') return refuseChange(`${place.real} cannot be changed`)
  const outside = !isInProject(place.real, policy)
  const family = kind === 'directory' ? 'external_directory' : kind
  const ruleName = tool === 'write' ? tool : family
  const rules = (name: string, offer: Grant[]) => consult(policy, { tool: name, subject: place.real, matches, offer })
  /** Whether the person allowed this place with a pattern of this sort, and not just by allowing the tool. */
  const singledOut = (sort: (pattern: string) => boolean) => {
    const narrow: Matcher = (pattern, action) => (action !== 'allow' || sort(pattern)) && matches(pattern, action)
    return isGranted(policy, ruleName, narrow) || evaluate(policy.sets, ruleName, narrow)?.action === 'allow'
  }

  const secret = secretName(place, policy)
  const offer = outside || secret ? grantsFor(family, place, secret !== undefined, policy) : undefined
  const findings: (Finding | undefined)[] = []
  if (mode !== 'full') {
    findings.push(guard(use, place, policy))
    if (secret && !singledOut((pattern) => pattern.includes(secret)))
      findings.push(ask(`${place.real} may hold secrets.`, offer))
  }
  if (outside) {
    const byMode = mode === 'full' || lenient ? ALLOWED_BY_MODE : ask(`${place.real} is outside the project.`, offer)
    const finding = rules('external_directory', offer ?? []) ?? byMode
    const settled = finding.rule ? isGranted(policy, ruleName, anchoredOnly(matches)) : singledOut(isAnchored)
    if (finding.action !== 'ask' || !settled) findings.push(finding)
  }
  if (kind === 'directory') return strictest(findings)

  const toolOffer = offer ?? [kind === 'edit' ? ALL_EDITS : { tool: 'read', pattern: '*' }]
  const asksByMode = kind === 'edit' && mode === 'ask' && !lenient
  findings.push(rules(ruleName, toolOffer) ?? (asksByMode ? ask('Edits ask in this mode.', toolOffer) : undefined))
  // A tool that reads or edits on the side, such as `grep`, answers to its own rules as well.
  if (tool !== ruleName) findings.push(rules(tool, [{ tool, pattern: '*' }]))
  return strictest(findings)
}

function anchoredOnly(matches: Matcher): Matcher {
  return (pattern, action) => isAnchored(pattern) && matches(pattern, action)
}

/** Places that no rule or grant opens. */
function guard({ kind, tool, lenient }: PathUse, place: ResolvedPath, { home, project }: Policy): Finding | undefined {
  const inOwnProject = project !== home && isWithin(home, project) && isWithin(project, place.real)
  if (isWithin(home.toLowerCase(), place.real.toLowerCase()) && !inOwnProject) {
    // `edit` reads too: whether its old text is found gives the content away.
    return tool === 'write' || (kind === 'edit' && lenient)
      ? ask(`${place.real} is in Offshoot's own folder, which decides what agents may do.`)
      : deny(`${place.real} is in Offshoot's own folder, which holds keys and is closed to tools.`)
  }
  if (kind !== 'edit') return undefined
  const name = rightsName(place, project)
  return name ? ask(`Writing to ${name} can make programs run or give agents more rights.`) : undefined
}

/** The part of the path, such as `.git`, through which a write can make programs run or give rights. */
export function rightsName({ real, written }: ResolvedPath, project: string): string | undefined {
  return [real, written]
    .flatMap((path) => (isWithin(project, path) ? path.slice(project.length) : path).toLowerCase().split(sep))
    .find((part) => part === '.git' || RIGHTS_NAMES.includes(part))
}

/** If the place holds secrets, what a pattern must contain to allow it. */
export function secretName(
  { real, written, isSecret, isWrittenSecret }: ResolvedPath,
  { userHome }: Policy,
): string | undefined {
  if (isEnvFile(basename(real))) return /\.env/i.exec(basename(real))?.[0] ?? basename(real)
  for (const path of [real, written]) {
    if (!isWithin(userHome, path)) continue
    const fromHome = `${slashed(path.slice(userHome.length + 1)).toLowerCase()}/`
    const credential = CREDENTIAL_PATHS.find((name) => fromHome.startsWith(`${name.toLowerCase()}/`))
    if (credential) return path === real ? credential : slashed(real)
  }
  if (isSecret) return basename(real)
  return isWrittenSecret ? slashed(real) : undefined
}

/** The folder that the path is or lies in, unless that is a secret's or would take in the whole home. */
function grantsFor(
  tool: string,
  { real: path, isFolder }: ResolvedPath,
  secret: boolean,
  { userHome }: Policy,
): Grant[] {
  if (!isLiteral(path) || isWithin(path, userHome)) return []
  // A pattern for a folder covers all in it, so a look at the names in `~/.ssh` would open the keys.
  if (secret && isFolder) return []
  const folder = tool === 'external_directory' || isFolder ? path : dirname(path)
  return [{ tool, pattern: secret || isWithin(folder, userHome) ? slashed(path) : `${slashed(folder)}/*` }]
}
