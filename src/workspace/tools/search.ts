import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { basename, isAbsolute, relative, resolve, sep } from 'node:path'
import { rgPath } from '@vscode/ripgrep'
import picomatch from 'picomatch'
import { Refusal } from '../../protocol/errors'
import type { ToolResult } from '../../protocol/messages'
import { oneLine, plural } from '../../protocol/text'
import { isWithin } from '../../system/paths'
import { nearestDotGit, notFound, statPath } from '../files/disk'
import { resolvePath } from './facts'
import { fitLines, showPath, type Tool, type ToolContext, targetOf, withNotes } from './tool'

const SECONDS = 60
/** A name with a newline could pose as the record of another file, so those are skipped. */
const WALK = ['--no-config', '--no-messages', '--null', '--hidden', '--sort=path', '--glob=!.git', '--glob=!*\n*']

interface Search {
  args: string[]
  glob: string | undefined
  limit: number
  nouns: [one: string, many: string]
  /** What ends each of ripgrep's records. A record is a path, and for a match a NUL and `line:text`. */
  separator: string
  /** Only a search by name may say how many files it left out: after one by content, that would tell what they hold. */
  countsWithheld: boolean
}

const FILES: Pick<Search, 'limit' | 'nouns' | 'separator'> = { limit: 1000, nouns: ['file', 'files'], separator: '\0' }
const GREP_FORMAT = ['--with-filename', '--line-number', '--no-heading', '--max-columns=500', '--max-columns-preview']

export const grep: Tool<'grep'> = ({ pattern, glob, context: around = 0, filesOnly }, context) => {
  const matching = ['--crlf', '--engine=auto', '--regexp', pattern]
  const lines = {
    args: [...GREP_FORMAT, `--context=${around}`, ...matching],
    glob,
    separator: '\n',
    countsWithheld: false,
  }
  if (filesOnly) return search(context, { ...lines, ...FILES, args: ['--files-with-matches', ...matching] })
  return search(
    context,
    around ? { ...lines, limit: 600, nouns: ['line', 'lines'] } : { ...lines, limit: 200, nouns: ['match', 'matches'] },
  )
}

export const find: Tool<'find'> = ({ pattern }, context) =>
  search(context, {
    args: ['--files'],
    glob: pattern,
    ...FILES,
    countsWithheld: true,
  })

/** Runs ripgrep on the call's path and lists what it finds in the files that the run may read. */
async function search({ request, engine, signal }: ToolContext, query: Search): Promise<ToolResult> {
  const { path: target, shown } = targetOf(request)
  if (!statPath(target, shown)) throw notFound(shown, target)
  const { run, callId, cwd } = request
  const { root, glob } = startOf(target, query.glob, cwd)
  const isWanted = globFilter(glob, root)
  const deadline = AbortSignal.timeout(SECONDS * 1000)
  const readable = new Map<string, boolean>()
  const found: string[] = []

  for await (const records of ripgrep(root, query, AbortSignal.any([signal, deadline]))) {
    const hits = records.filter(({ path }) => isWanted(path))
    const paths = [...new Set(hits.map(({ path }) => path))].filter((path) => !readable.has(path))
    const resolved = paths.map(resolvePath)
    const verdicts = paths.length > 0 ? await engine.call('readable', { run, callId, paths, resolved }) : []
    for (const [index, path] of paths.entries()) readable.set(path, verdicts[index] === true)
    for (const { path, match } of hits) if (readable.get(path)) found.push(showPath(path, cwd) + match)
    if (found.length > query.limit) break
  }
  signal.throwIfAborted()

  const listed = fitLines(found.slice(0, query.limit))
  const isCut = listed.length < found.length
  const withheld = query.countsWithheld ? [...readable.values()].filter((allowed) => !allowed).length : 0
  const count = plural(listed.length, ...query.nouns)
  const text = withNotes(
    listed.join('\n') || `No ${query.nouns[1]}.`,
    isCut && `Only the first ${count} are shown. Narrow the pattern or the path.`,
    deadline.aborted && `The search was stopped after ${SECONDS} seconds. Narrow the path.`,
    withheld > 0 && `${plural(withheld, 'file')} left out: you may not read them without approval.`,
  )
  return { text, details: { summary: isCut ? `over ${count}` : count } }
}

/** Ripgrep follows no links, which could lead anywhere. One in the project that a glob begins with is followed here. */
function startOf(root: string, glob: string | undefined, cwd: string): { root: string; glob?: string } {
  const [, folder, rest] = /^([^*?{]+)\/(.+)$/.exec(glob ?? '') ?? []
  const base = folder ? resolvePath(resolve(root, folder)) : null
  const isLinked = base?.isFolder && base.real !== base.written && [root, cwd].some((one) => isWithin(one, base.real))
  return isLinked ? { root: base.real, glob: `./${rest}` } : { root, glob }
}

const MAX_SPELLINGS = 64

/** A part such as `[lang]` or `(shop)` may be a pattern, or the very name of a folder. */
function spellings(glob: string): string[] {
  let globs: string[][] = [[]]
  for (const part of glob.split('/')) {
    const forms = [...new Set([part.replace(/(?<!\\)[[\]()]/g, '\\$&'), part])]
    globs = globs.flatMap((start) => forms.map((form) => [...start, form])).slice(0, MAX_SPELLINGS)
  }
  return globs.map((parts) => parts.join('/'))
}

/** Globs are matched here because ripgrep lets its own override `.gitignore`. One without a slash matches at any depth. */
function globFilter(glob: string | undefined, root: string): (path: string) => boolean {
  if (!glob) return () => true
  const matches = picomatch(spellings(glob), { dot: true, windows: sep === '\\' })
  if (isAbsolute(glob)) return (path) => matches(path)
  return (path) => matches(glob.includes('/') ? relative(root, path) : basename(path))
}

/** Yields records in batches, and ends early when aborted. */
async function* ripgrep(root: string, { args, separator }: Search, signal: AbortSignal) {
  // Inside a repository this flag would also bring in the ignore files of the folders above it.
  const outsideGit = nearestDotGit(root) ? [] : ['--no-require-git']
  const child = spawn(rgPath, [...WALK, ...outsideGit, ...args, '--', root], { stdio: 'pipe', signal })
  const ended = once(child, 'close').catch((error: Error) => [error])
  let complaint = ''
  child.stderr.setEncoding('utf8').on('data', (text) => {
    complaint = (complaint + text).slice(0, 2000)
  })
  let partial = ''
  let total = 0
  try {
    for await (const chunk of child.stdout.setEncoding('utf8')) {
      const records = `${partial}${chunk}`.split(separator)
      partial = records.pop() ?? ''
      total += records.length
      // Its remarks on binary files have no NUL, and are no matches.
      yield records.filter((record) => separator === '\0' || record.includes('\0')).map(parseRecord)
    }
    const [outcome] = await ended
    if (signal.aborted) return
    if (outcome instanceof Error) throw outcome
    if (outcome === 2 && total === 0 && complaint) throw new Refusal(`The search failed: ${oneLine(complaint, 600)}`)
  } finally {
    child.kill()
  }
}

function parseRecord(record: string): { path: string; match: string } {
  const [path = '', match] = record.split('\0', 2)
  return { path, match: match === undefined ? '' : (/^\d+-/.test(match) ? '-' : ':') + match.replace(/\r$/, '') }
}
