import { basename, dirname, isAbsolute, resolve, sep } from 'node:path'
import type { Grant } from '../../protocol/permissions'
import { isWithin, resolveFrom, slashed } from '../../system/paths'
import { CREDENTIAL_PATHS, isEnvFile, RIGHTS_NAMES } from '../../system/sensitive-paths'
import { isLiteral, literalHead, wildcard, wildcardAnyCase } from '../../system/wildcard'
import type { ResolvedPath } from '../../workspace/interface'
import type { InformedPolicy } from './facts'
import { modeOf, otherWorktreeAt, type Policy } from './policy'
import {
  ALLOWED_BY_MODE,
  ask,
  consult,
  deny,
  evaluate,
  type Finding,
  isGranted,
  type Matcher,
  refuseChange,
  strictest,
} from './rules'

export interface PathUse {
  kind: 'read' | 'edit' | 'directory'
  tool: string
  /** The use is part of a command that is sandboxed or free to do anything: only rules and guarded places hold it up. */
  lenient?: boolean
}

const ALL_EDITS: Grant = { tool: 'edit', pattern: '*' }

export function judgePath(
  use: PathUse,
  resolved: ResolvedPath,
  policy: InformedPolicy,
  matches: Matcher = pathMatchers(policy)(resolved),
): Finding {
  const mode = modeOf(policy)
  const { kind, tool, lenient } = use
  if (kind !== 'directory' && isInTemp(resolved.real, policy) && policy.temp !== policy.project) {
    // As a project of its own in `auto`, so that rules about tools and names still bind.
    const temp = policy.temp as string
    return judgePath(use, resolved, {
      ...policy,
      project: temp,
      cwd: temp,
      mode: mode === 'read-only' || mode === 'full' ? mode : 'auto',
    })
  }
  // What a read-only run's sandboxed command writes is thrown away.
  if (kind === 'edit' && mode === 'read-only' && !lenient) return refuseChange(`${resolved.real} cannot be changed`)
  const isOutput = kind !== 'edit' && policy.outputs !== undefined && isWithin(policy.outputs, resolved.real)
  const outside = !isOutput && !isInProject(resolved.real, policy)
  const worktree = outside && kind === 'read' && otherWorktreeAt(resolved.real, policy)
  // As the project, so that rules with relative patterns bind there too.
  if (worktree) return judgePath(use, resolved, { ...policy, project: worktree.root, cwd: worktree.root })
  const family = kind === 'directory' ? 'external_directory' : kind
  const ruleName = tool === 'write' ? tool : family
  const rules = (name: string, offer: Grant[]) =>
    consult(policy, { tool: name, subject: resolved.real, matches, offer })
  /** Whether the person allowed this place with a pattern of this sort, and not just by allowing the tool. */
  const isAllowedByPattern = (sort: (pattern: string) => boolean) => {
    const narrow: Matcher = (pattern, action) => (action !== 'allow' || sort(pattern)) && matches(pattern, action)
    return isGranted(policy, ruleName, narrow) || evaluate(policy.sets, ruleName, narrow)?.action === 'allow'
  }

  const secret = secretName(resolved, policy)
  const offer = outside || secret ? grantsFor(family, resolved, secret !== undefined, policy) : undefined
  const findings: (Finding | undefined)[] = []
  if (mode !== 'full' && !isOutput) {
    findings.push(guard(use, resolved, policy))
    if (secret && !isAllowedByPattern((pattern) => pattern.includes(secret)))
      findings.push(ask(`${resolved.real} may hold secrets.`, offer))
  }
  if (outside) {
    const byMode = mode === 'full' || lenient ? ALLOWED_BY_MODE : ask(`${resolved.real} is outside the project.`, offer)
    const finding = rules('external_directory', offer ?? []) ?? byMode
    const settled = finding.rule ? isGranted(policy, ruleName, anchoredOnly(matches)) : isAllowedByPattern(isAnchored)
    if (finding.action !== 'ask' || !settled) findings.push(finding)
  }
  if (kind === 'directory') return strictest(findings)

  const toolOffer = offer ?? [kind === 'edit' ? ALL_EDITS : { tool: 'read', pattern: '*' }]
  const asksByMode = kind === 'edit' && !lenient && editAsks(policy, outside)
  findings.push(rules(ruleName, toolOffer) ?? (asksByMode ? ask('Edits ask in this mode.', toolOffer) : undefined))
  // A tool that reads or edits on the side, such as `grep`, answers to its own rules as well.
  if (tool !== ruleName) findings.push(rules(tool, [{ tool, pattern: '*' }]))
  return strictest(findings)
}

/** Without a sandbox a worktree contains nothing, since an allowed command would run what was written there. */
function editAsks({ mode, inWorktree, facts }: InformedPolicy, outside: boolean): boolean {
  return mode === 'ask' && (!inWorktree || outside || !!facts.sandboxProblem())
}

function anchoredOnly(matches: Matcher): Matcher {
  return (pattern, action) => isAnchored(pattern) && matches(pattern, action)
}

/** Places that no rule or grant opens. */
function guard(
  { kind, tool, lenient }: PathUse,
  resolved: ResolvedPath,
  { home, project }: Policy,
): Finding | undefined {
  const inOwnProject = project !== home && isWithin(home, project) && isWithin(project, resolved.real)
  if (isWithin(home.toLowerCase(), resolved.real.toLowerCase()) && !inOwnProject) {
    // `edit` reads too: whether its old text is found gives the content away.
    return tool === 'write' || (kind === 'edit' && lenient)
      ? ask(`${resolved.real} is in Offshoot's own folder, which decides what agents may do.`)
      : deny(`${resolved.real} is in Offshoot's own folder, which holds keys and is closed to tools.`)
  }
  if (kind !== 'edit') return undefined
  const name = rightsName(resolved, project)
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

/** The folders that count as the run's project. */
export function rootsOf({ project, cwd }: Policy): string[] {
  return isWithin(project, cwd) ? [project] : [project, cwd]
}

export function isInProject(path: string, policy: Policy): boolean {
  return rootsOf(policy).some((root) => isWithin(root, path))
}

export function isInTemp(path: string, { temp }: Pick<Policy, 'temp'>): boolean {
  return temp !== undefined && isWithin(temp, path)
}

const HOME_PREFIX = /^(~|\$HOME)(?=\/|$)/

/** Whether the pattern spells out where it applies, rather than applying within the project. */
export function isAnchored(pattern: string): boolean {
  return isAbsolute(pattern) || HOME_PREFIX.test(slashed(pattern)) || slashed(pattern).startsWith('../')
}

/** An anchored pattern, made absolute, and the same with the links in its fixed part resolved. */
export function anchor(pattern: string, policy: InformedPolicy): string[] {
  const expanded = slashed(pattern).replace(HOME_PREFIX, () => policy.userHome)
  const absolute = slashed(resolveFrom(policy.project, expanded))
  const head = literalHead(absolute)
  const fixed = head === absolute ? head : head.slice(0, head.lastIndexOf('/'))
  // A run can make links in the project, and so could point a pattern there at anything.
  const real = fixed && !isInProject(resolve(fixed), policy) ? policy.facts.resolve(fixed)?.real : undefined
  return real ? [absolute, slashed(real) + absolute.slice(fixed.length)] : [absolute]
}

/** `**` may stand for no folder at all, and a pattern for a folder covers the folder and all that is in it. */
function variants(pattern: string): string[] {
  const trimmed = pattern.replace(/^\.\/|\/$/g, '')
  const spellings = new Set([trimmed, trimmed.replace(/^\*\*\//, ''), trimmed.replaceAll('**/', '')])
  return [...spellings].flatMap((spelling) => [spelling, `${spelling}/*`])
}

/** Makes matchers for places. Each pattern is prepared once, however many places there are. */
export function pathMatchers(policy: InformedPolicy): (resolved: ResolvedPath) => Matcher {
  const prepared = new Map<string, string[]>()
  const relative = (path: string) => {
    const root = rootsOf(policy).find((folder) => isWithin(folder, path))
    return root === undefined ? path : path.slice(root.length).replace(/^[\\/]/, '')
  }
  return (resolved) => (pattern, action) => {
    if (pattern === '*') return true
    const anchored = isAnchored(pattern)
    const patterns =
      prepared.get(pattern) ?? (anchored ? anchor(pattern, policy) : [slashed(pattern)]).flatMap(variants)
    prepared.set(pattern, patterns)
    const spell = (path: string) => slashed(anchored ? path : relative(path))
    const matches = (test: typeof wildcard, text: string) =>
      patterns.some((one) => test(one, text) || test(one, `${text}/`))
    if (action === 'allow') return matches(wildcard, spell(resolved.real))
    const texts = [resolved.real, resolved.written].map(spell)
    // As in .gitignore, a bare name counts at any depth.
    if (!pattern.slice(0, -1).includes('/')) texts.push(...texts.flatMap((text) => text.split('/')))
    return texts.some((text) => matches(wildcardAnyCase, text))
  }
}
