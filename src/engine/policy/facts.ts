// Policy never touches a disk. It decides on `Facts`, which note what they were asked and did not know. The workspace answers
// all of that in one go, and the decision is made again, until it rests on no guess.
import { resolve } from 'node:path'
import { platform } from '../../system/platform'
import type { FactAnswers, FactQuery, ResolvedPath } from '../../workspace/interface'
import type { Policy } from './policy'

export interface InformedPolicy extends Policy {
  facts: Facts
}

const MAX_PATH_LENGTH = 4096
const GUESS = { exists: true, parentExists: true, isFolder: false, isSecret: false, isWrittenSecret: false }
const guessAt = (path: string): ResolvedPath => ({ written: resolve(path), real: resolve(path), ...GUESS })

export class Facts {
  private readonly paths = new Map<string, ResolvedPath | null | undefined>()
  /** By the JSON of the question. */
  private readonly globs = new Map<string, string[] | null | undefined>()
  private knownToolchains: string[] | undefined
  private knownSandboxProblem: string | null | undefined
  private unknown = { paths: new Set<string>(), globs: new Set<string>(), toolchains: false, sandbox: false }

  /** Undefined for what cannot be a path, and for a loop of links. */
  resolve(path: string): ResolvedPath | undefined {
    if (path.length > MAX_PATH_LENGTH || path.includes('\0')) return undefined
    if (this.paths.has(path)) return this.paths.get(path) ?? undefined
    this.unknown.paths.add(path)
    return guessAt(path)
  }

  /** Undefined if the matches are too many. */
  expand(glob: string, folders: string[]): string[] | undefined {
    const key = JSON.stringify({ glob, folders })
    if (this.globs.has(key)) return this.globs.get(key) ?? undefined
    this.unknown.globs.add(key)
    return []
  }

  toolchains(): string[] {
    this.unknown.toolchains = this.knownToolchains === undefined
    return this.knownToolchains ?? []
  }

  /** Null if commands can be confined. Ask only when a command needs the sandbox, because finding out is slow. */
  sandboxProblem(): string | null {
    this.unknown.sandbox = this.knownSandboxProblem === undefined
    return this.knownSandboxProblem ?? null
  }

  /** What has been guessed since the last call, if anything. */
  takeGuesses(): FactQuery | undefined {
    const { paths, globs, toolchains, sandbox } = this.unknown
    if (paths.size + globs.size === 0 && !toolchains && !sandbox) return undefined
    this.unknown = { paths: new Set(), globs: new Set(), toolchains: false, sandbox: false }
    return { paths: [...paths], globs: [...globs].map((key) => JSON.parse(key)), toolchains, sandbox }
  }

  learn(query: Partial<FactQuery>, answers: Partial<FactAnswers>): this {
    for (const [index, path] of query.paths?.entries() ?? []) this.paths.set(path, answers.paths?.[index])
    for (const [index, glob] of query.globs?.entries() ?? [])
      this.globs.set(JSON.stringify(glob), answers.globs?.[index])
    if (query.toolchains) this.knownToolchains = answers.toolchains
    if (query.sandbox) this.knownSandboxProblem = answers.sandboxProblem
    return this
  }
}

/** `decide` runs once for each round of questions, so it must have no effects. */
export async function decideOnFacts<T>(
  policy: Policy,
  decide: (policy: InformedPolicy) => T,
  facts = new Facts(),
): Promise<T> {
  for (;;) {
    const decision = decide({ ...policy, facts })
    const query = facts.takeGuesses()
    if (!query) return decision
    const near = withoutOtherServers(query, policy, facts)
    facts.learn(near, await policy.lookUp(near))
  }
}

/** Nothing is allowed yet, so a path on a server that the run does not already work on is judged as it is written. */
function withoutOtherServers(query: FactQuery, { project, cwd, userHome }: Policy, facts: Facts): FactQuery {
  const known = [undefined, ...[project, cwd, userHome].map(platform.serverOf)]
  const isFar = (path: string) => !known.includes(platform.serverOf(path))
  const isFarGlob = ({ glob, folders }: FactQuery['globs'][number]) => [glob, ...folders].some(isFar)
  const far = { paths: query.paths.filter(isFar), globs: query.globs.filter(isFarGlob) }
  facts.learn(far, { paths: far.paths.map(guessAt) })
  return {
    ...query,
    paths: query.paths.filter((one) => !isFar(one)),
    globs: query.globs.filter((one) => !isFarGlob(one)),
  }
}
