import { dirname } from 'node:path'
import type { ResolvedPath } from '../../workspace/interface'
import { CommandFiles } from './command-files'
import type { InformedPolicy } from './facts'
import { judgePath, rightsName, secretName } from './paths'
import { isInProject } from './places'
import { exceedsRoutine } from './shell/git'
import { inspect } from './shell/inspection'
import { HARMLESS_FILES, type Invocation, type Line } from './shell/line'
import { type Arg, fixedArg, likelyName, trustedName } from './shell/words'

/** From the widest to the narrowest. */
const COVERS = ['pattern', 'exact', 'none'] as const
export type Cover = (typeof COVERS)[number]

const narrowest = (covers: Cover[]): Cover => COVERS.findLast((cover) => covers.includes(cover)) ?? 'pattern'

/**
 * The widest kind of grant that may cover a line, going by what it names now. A pattern covers only plain words that stay
 * in the project. An exact line also covers what its text shows: paths outside, and file name patterns. Nothing covers a
 * secret, a computed word or a link that leads out, since the same text can mean something else the next time.
 */
export function widestCover(line: Line, cwd: string, policy: InformedPolicy): Cover {
  const files = new CommandFiles(line, cwd, policy)

  function ofPlace(place: ResolvedPath): Cover {
    if (secretName(place, policy)) return 'none'
    const { action, rule } = judgePath({ kind: 'read', tool: 'read' }, place, policy)
    // A rule that shuts off the `read` tool says nothing about this place.
    if (action === 'deny' && (rule?.pattern !== '*' || rule.name === 'external_directory')) return 'none'
    if (isInProject(place.real, policy)) return rightsName(place, policy.project) ? 'exact' : 'pattern'
    return isInProject(place.written, policy) ? 'none' : 'exact'
  }

  function ofPath(path: string, counts: (place: ResolvedPath) => boolean = () => true): Cover {
    if (HARMLESS_FILES.test(path)) return 'pattern'
    const places = files.places(path.replace(/^~(?=\/|$)/, () => policy.userHome))
    return places ? narrowest(places.filter(counts).map(ofPlace)) : 'none'
  }

  function ofWord({ value, dynamic, glob }: Arg): Cover {
    if (dynamic && !glob) return 'none'
    const matches = glob ? files.matches(value) : []
    if (!matches) return 'none'
    const { likely, possible } = pathsIn(value)
    return narrowest([
      glob ? 'exact' : 'pattern',
      ...[...likely, ...matches].map((path) => ofPath(path)),
      ...possible.map((path) => ofPath(path, couldBeMeant)),
    ])
  }

  function ofCommand(command: Invocation): Cover {
    const [program, ...args] = command.words
    // To a filter `/` is a separator or a pattern.
    const isFilter = inspect(command)?.selfContained && program.value !== 'cd'
    // Programs in a project are often links to installed ones, so only where the name itself points counts.
    const leaves = (files.places(trustedName(program.value)) ?? []).some(({ written }) => !isInProject(written, policy))
    const named = args.filter(({ value, dynamic }) => dynamic || !isFilter || !/^(-\w)?\/$/.test(value))
    const isUnusual = likelyName(program.value) === 'git' && exceedsRoutine(args)
    return narrowest([leaves || isUnusual ? 'exact' : 'pattern', ...named.map(ofWord)])
  }

  if (!files.follows('.')) return 'none'
  // `.` stands for every folder that the line may move to.
  const words = [fixedArg('.'), ...line.values, ...line.redirects.map(({ target }) => target)]
  return narrowest([...words.map(ofWord), ...line.commands.filter(({ transparent }) => !transparent).map(ofCommand)])
}

/** The first word of the line that names a secret file which is there. */
export function secretFileIn(line: Line, cwd: string, policy: InformedPolicy): string | undefined {
  const files = new CommandFiles(line, cwd, policy)
  return [...line.commands.flatMap(({ words }) => words.slice(1)), ...line.redirects.map(({ target }) => target)]
    .flatMap(({ value, glob }) => (glob ? (files.matches(value) ?? []) : pathsIn(value).likely))
    .find((path) => files.existing(path).some((place) => secretName(place, policy)))
}

/**
 * The paths that a program may see in a word. `likely`: all of it, and its pieces, as in `--out=a`, `-oa`, `HEAD:a`, `@a`
 * or `a,b`. `possible`: what follows a later letter of `-abc`, and the words of a sentence, which are mostly no paths.
 */
function pathsIn(word: string): { likely: string[]; possible: string[] } {
  // The path of a web address is not on this machine.
  const text = word.replace(/\bfile:\/\/(localhost)?/gi, '').replace(/\b[a-z][a-z\d+]*:\/\/[^\s,]*/gi, '')
  const pieces = text.split(/[\s=:,;@<>|&()'"]+/)
  const [afterFirst = '', ...afterLater] = [...(/^-(\w{1,8})/.exec(text)?.[1] ?? '')].map((_, at) => text.slice(at + 2))
  const whole = [word, text, text.slice(text.indexOf('=') + 1), afterFirst]
  const [likely, possible] = /\s/.test(text) ? [whole, [...pieces, ...afterLater]] : [[...whole, ...pieces], afterLater]
  return { likely: [...new Set(likely)].filter(Boolean), possible: [...new Set(possible)].filter(Boolean) }
}

/** Whether a file is or could be made there. `/` and `/api` in a sentence are not meant as files. */
function couldBeMeant({ real, exists, parentExists }: ResolvedPath): boolean {
  const folder = dirname(real)
  return folder !== real && (dirname(folder) === folder ? exists : parentExists)
}
