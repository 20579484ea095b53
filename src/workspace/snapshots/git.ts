// Git as Offshoot runs it.
import { execFile } from 'node:child_process'
import { mkdtemp, rm } from 'node:fs/promises'
import { devNull, tmpdir } from 'node:os'
import { join } from 'node:path'
import { Refusal } from '../../protocol/errors'
import { oneLine } from '../../protocol/text'
import { platform } from '../../system/platform'
import type { GitScope, Location, TreeChange } from './methods'

const ABSENT = '000000'
export const LINK = '120000'
export const SUBMODULE = '160000'

/** Fixed, so that the same files with the same past are the same snapshot. */
const IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'Offshoot'],
    [`GIT_${role}_EMAIL`, 'offshoot@localhost'],
    [`GIT_${role}_DATE`, '2000-01-01T00:00:00Z'],
  ]),
)

/** Variables that would turn git to another repository, as when Offshoot is started from a hook. */
export const REDIRECTING = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|PREFIX|\w+_PATHSPECS)$/

const SETTINGS = {
  'core.hooksPath': devNull,
  'core.fsmonitor': 'false',
  'core.splitIndex': 'false',
  'core.sparseCheckout': 'false',
  'core.safecrlf': 'false',
  'submodule.recurse': 'false',
  ...platform.gitSettings,
}

interface Options {
  input?: string | Buffer
  /** Exit codes that are answers. Default: 0 alone. */
  accept?: number[]
  maxBuffer?: number
  timeout?: number
}

/** Runs git in one place, without hooks, a file monitor or the network. */
export class Git {
  private constructor(
    readonly cwd: string,
    private readonly env: Record<string, string>,
    private readonly settings: Record<string, string>,
  ) {}

  static at(scope: GitScope, cwd: string): Git {
    const inherited = Object.entries(scope.env).filter(([name]) => !REDIRECTING.test(name))
    const env = { ...Object.fromEntries(inherited), GIT_ALLOW_PROTOCOL: 'none', GIT_OPTIONAL_LOCKS: '0', LC_ALL: 'C' }
    return new Git(cwd, env, SETTINGS)
  }

  with(env: Record<string, string>): Git {
    return new Git(this.cwd, { ...this.env, ...env }, this.settings)
  }

  /**
   * Needed before git reads, writes or merges the content of files: switches off the filters and merge drivers of the
   * repository's own config, which a confined command may have written. The user's global ones stay.
   */
  async withoutRepoFilters(): Promise<Git> {
    const query = ['config', '-z', '--show-scope', '--name-only', '--get-regexp', '^(filter|merge)\\..+\\.']
    const fields = await this.list(query, { accept: [0, 1] })
    const settings = { ...this.settings }
    for (let index = 0; index < fields.length; index += 2) {
      const [scope = '', name = ''] = fields.slice(index, index + 2)
      if (!['local', 'worktree'].includes(scope)) continue
      if (name.startsWith('filter.')) settings[name] = name.endsWith('.required') ? 'false' : ''
      else if (name.endsWith('.driver')) settings[name] = 'git merge-file %A %O %B'
    }
    return new Git(this.cwd, this.env, settings)
  }

  /** Whether `withoutRepoFilters` has switched off this filter, or without a name, any. */
  skipsFilter(name?: string): boolean {
    const skipped = Object.keys(this.settings).flatMap((key) => /^filter\.(.+)\.(clean|process)$/s.exec(key)?.[1] ?? [])
    return name === undefined ? skipped.length > 0 : skipped.includes(name)
  }

  /** Any failure is a Refusal in git's own words. */
  run(args: string[], { input, accept = [0], ...limits }: Options = {}): Promise<{ output: Buffer; code: number }> {
    // Unlike `-c`, variables can carry a name with `=` in it.
    const env = { ...this.env }
    let count = Number(env.GIT_CONFIG_COUNT ?? 0)
    for (const [name, value] of Object.entries(this.settings)) {
      env[`GIT_CONFIG_KEY_${count}`] = name
      env[`GIT_CONFIG_VALUE_${count++}`] = value
    }
    env.GIT_CONFIG_COUNT = String(count)
    const options = { env, encoding: 'buffer', maxBuffer: 256_000_000, windowsHide: true, ...limits } as const
    return new Promise((resolve, reject) => {
      const child = execFile('git', ['-C', this.cwd, ...args], options, (error, output, complaint) => {
        const code = error ? error.code : 0
        if (typeof code === 'number' && accept.includes(code)) resolve({ output, code })
        else if (code === 'ENOENT') reject(new Refusal('Git is not installed.'))
        else if (complaint.includes('No space left on device'))
          reject(new Refusal('The disk is full. Free some space.'))
        else if (typeof code === 'number') reject(new Refusal(`git ${args[0]} failed: ${oneLine(`${complaint}`, 400)}`))
        else reject(new Refusal(`git ${args[0]} was stopped: it took too long or listed too much.`))
      })
      // Git may exit without reading, and its exit code tells why.
      child.stdin?.on('error', () => {}).end(input)
    })
  }

  /** The output, without its last newline. */
  async text(args: string[], options?: Options): Promise<string> {
    return (await this.run(args, options)).output.toString().replace(/\n$/, '')
  }

  /** The fields of a `-z` output. */
  async list(args: string[], options?: Options): Promise<string[]> {
    return fieldsOf((await this.run(args, options)).output)
  }
}

/** As `latin1`, a name that is not UTF-8 can go back to git unharmed. */
export function fieldsOf(output: Buffer, encoding: 'utf8' | 'latin1' = 'utf8'): string[] {
  return output.toString(encoding).split('\0').slice(0, -1)
}

/** Names the git folder outright, since a run can rewrite the `.git` file of its worktree. */
export function gitIn(scope: GitScope, { path, gitDir }: Location): Promise<Git> {
  return Git.at(scope, path).with({ GIT_DIR: gitDir, GIT_WORK_TREE: path }).withoutRepoFilters()
}

/** For work on the repository itself. */
export function gitOn(scope: GitScope, repository: string): Git {
  return Git.at(scope, repository).with({ GIT_DIR: repository })
}

/** Lends `use` a private folder. */
export async function withScratch<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const scratch = await mkdtemp(join(tmpdir(), 'offshoot-git-'))
  try {
    return await use(scratch)
  } finally {
    await rm(scratch, { recursive: true, force: true })
  }
}

export function commit(git: Git, tree: string, parents: string[], message = 'Snapshot'): Promise<string> {
  const options = [...new Set(parents)].flatMap((parent) => ['-p', parent])
  return git.with(IDENTITY).text(['commit-tree', '--no-gpg-sign', ...options, '-m', message, tree])
}

/** Touches no file. Where there are conflicts, the tree holds their markers. */
export async function merge(git: Git, ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
  const options = ['--write-tree', '-z', '--name-only', '--no-messages', '--allow-unrelated-histories']
  const { output, code } = await git.run(['merge-tree', ...options, ours, theirs], { accept: [0, 1] })
  const [tree, ...conflicts] = fieldsOf(output)
  if (!tree) throw new Refusal('Git could not merge: the repository no longer holds the snapshots of this worktree.')
  return { tree, conflicts: code && !conflicts.length ? ['(a renamed folder)'] : conflicts }
}

export async function changesBetween(git: Git, from: string, to: string): Promise<TreeChange[]> {
  const fields = await git.list(['diff-tree', '-r', '-z', '--no-renames', from, to])
  const blob = (mode = ABSENT, id = '') => (mode === ABSENT ? null : { mode, id })
  return fields.flatMap((path, index) => {
    if (index % 2 === 0) return []
    const [oldMode, newMode, oldId, newId] = fields[index - 1]?.slice(1).split(' ') ?? []
    return { path, before: blob(oldMode, oldId), after: blob(newMode, newId) }
  })
}

/** Those of the objects that git has. */
export async function knownObjects(git: Git, ids: string[]): Promise<Set<string>> {
  const input = ids.map((id) => `${id}\n`).join('')
  // The line of a missing one says so after its id.
  return new Set(ids.length ? (await git.text(['cat-file', '--batch-check=%(objectname)'], { input })).split('\n') : [])
}

/** A line of an index, with its parts. */
export interface IndexEntry {
  line: string
  id: string
  path: string
}

export const asInput = (items: string[]) => ({ input: items.map((item) => `${item}\0`).join('') })

/** The index's entries for plain files that have a filter. */
export async function filteredEntries(git: Git): Promise<IndexEntry[]> {
  const lines = await git.list(['ls-files', '-z', '--stage', '--', ':(exclude,attr:!filter)'])
  return lines.flatMap((line) => {
    const [, id, path] = /^100\d+ (\w+) 0\t(.*)$/s.exec(line) ?? []
    return id && path ? { line, id, path } : []
  })
}

/** Clears the sizes and times on record for these entries, so that git has to read their files again. */
export function putEntries(git: Git, entries: IndexEntry[]) {
  return git.run(['update-index', '-z', '--index-info'], asInput(entries.map(({ line }) => line)))
}
