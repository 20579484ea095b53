import { basename, isAbsolute } from 'node:path'
import { isWithin } from '../../system/paths'
import { isEnvFile } from '../../system/sensitive-paths'
import { isSystemPath } from '../../system/toolchains'
import type { ResolvedPath } from '../../workspace/interface'
import { covers } from '../config/rules/tool-names'
import type { CommandFiles } from './command-files'
import type { InformedPolicy } from './facts'
import { anchor, isAnchored, isInProject, isInTemp, judgePath, rootsOf, secretName } from './paths'
import { otherWorktreeAt, type Policy } from './policy'
import type { Finding } from './rules'
import { rulesFor } from './rules'
import { inspect } from './shell/inspection'
import type { Invocation, Line } from './shell/line'
import type { Arg } from './shell/words'

const TEMP = /^(?:\/private)?\/tmp(?:\/[^/]+|$)/

const judgeRead = (resolved: ResolvedPath, policy: InformedPolicy) =>
  judgePath({ kind: 'read', tool: 'read' }, resolved, policy)

/**
 * What a sandboxed line reads beyond the project: the findings on the paths that it names, and the paths that its sandbox
 * is to show if it runs. A path that is missed here is not shown, so a doubtful word can be passed over.
 */
export function sandboxReads(line: Line, files: CommandFiles, policy: InformedPolicy) {
  const findings: Finding[] = []
  const visible = new Set(allowedPaths(policy))
  for (const resolved of namedPaths(line, files, policy)) {
    if (isInTemp(resolved.real, policy)) continue
    const isSecret = secretName(resolved, policy) !== undefined
    const outside = !isInProject(resolved.real, policy)
    if (!isSecret && (!outside || isCommon(resolved, policy))) continue
    const finding = judgeRead(resolved, policy)
    // The sandbox keeps these from the command, which can run without them.
    const masked =
      isWithin(policy.home, resolved.real) || (isSecret && !(outside && isEnvFile(basename(resolved.real))))
    if (finding.action !== 'allow' && (masked || isPrivateTemp(resolved.real, policy))) continue
    findings.push(finding)
    visible.add(resolved.real)
    // Git and test runners need all of it.
    const worktree = outside && otherWorktreeAt(resolved.real, policy)
    if (worktree) visible.add(worktree.path)
  }
  return { findings, visible: [...visible] }
}

function namedPaths({ commands, redirects }: Line, files: CommandFiles, policy: InformedPolicy): ResolvedPath[] {
  const inputs = redirects.filter(({ kind }) => kind === 'read').map(({ target }) => knownPart(target, policy))
  const words = new Set([...commands.flatMap((command) => pathWords(command, policy)), ...inputs])
  return [...words].filter(Boolean).flatMap((word) => {
    const resolutions = files.existing(word)
    // In `cd build && cmake ..` the `cd` may fail, but what is meant is the project.
    const inside = resolutions.filter(({ real }) => isInProject(real, policy))
    return inside.length > 0 ? inside : resolutions
  })
}

function pathWords(command: Invocation, policy: InformedPolicy): string[] {
  const [program, ...args] = command.words.map((word) => knownPart(word, policy))
  const inspection = inspect(command)
  if (inspection) {
    const computed = command.words.filter(({ dynamic }) => dynamic).map((word) => knownPart(word, policy))
    return inspection.paths.length > 0 ? [...inspection.paths, ...computed] : []
  }
  const values = args.flatMap((word) => [word, word.slice(word.indexOf('=') + 1)])
  // To an unknown program `/` is more likely a separator than the whole disk.
  return [...(program?.includes('/') ? [program] : []), ...values.filter((word) => !/^\/+$/.test(word))]
}

/** Of a word that the shell completes, such as `$HOME/notes/*.md`, the folder that it starts with. */
function knownPart({ value, dynamic }: Arg, { userHome }: Policy): string {
  if (!dynamic) return value
  const text = value.replace(/^\$(HOME\b|\{HOME})/, () => userHome)
  const computed = text.search(/[$`*?[{(]/)
  return computed < 0 ? text : text.slice(0, text.lastIndexOf('/', computed) + 1)
}

/** What every sandbox shows. */
function isCommon({ real, written }: ResolvedPath, { userHome, facts }: InformedPolicy): boolean {
  return [real, written].some(
    (path) =>
      (isSystemPath(path) && !isWithin(userHome, path)) || facts.toolchains().some((one) => isWithin(one, path)),
  )
}

/** The sandbox has a `/tmp` of its own, but for the folders in it that hold the project or the home. */
function isPrivateTemp(path: string, policy: InformedPolicy): boolean {
  const entry = TEMP.exec(path)?.[0]
  if (entry === undefined) return false
  return entry.endsWith('/tmp') || ![...rootsOf(policy), policy.userHome].some((own) => isWithin(entry, own))
}

/** The places outside the project that rules and grants open as a whole, for programs that do not name what they read. */
function allowedPaths(policy: InformedPolicy): string[] {
  const patterns = ['read', 'external_directory']
    .flatMap((tool) => [
      ...policy.sets.flatMap((set) => rulesFor(set, tool)),
      ...policy.grants.filter((grant) => covers(grant.tool, tool)),
    ])
    .map(({ pattern }) => (pattern === '*' ? '/' : pattern))
  const judged = [...new Set(patterns)]
    .filter(isAnchored)
    .flatMap((pattern) => anchor(pattern, policy))
    .map((pattern) => pattern.replace(/\/[^/]*[*?].*$/s, '') || '/')
    // A run can make links in the project, and so could point a pattern there at anything.
    .filter((path) => isAbsolute(path) && !isInProject(path, policy))
    .flatMap((path) => policy.facts.resolve(path) ?? [])
    .filter(({ exists }) => exists)
    .map((resolved) => ({ path: resolved.real, allowed: judgeRead(resolved, policy).action === 'allow' }))
  return judged
    .filter(({ path }) => judged.every((other) => other.allowed || !isWithin(path, other.path)))
    .map(({ path }) => path)
}
