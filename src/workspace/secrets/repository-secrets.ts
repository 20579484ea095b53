import { spawn } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, posix } from 'node:path'
import { createInterface } from 'node:readline'
import { pipeline, Readable } from 'node:stream'
import { buffer, text } from 'node:stream/consumers'
import { secretsOfVariable } from '../../system/credentials'
import { mayHoldSecrets, secretsIn } from '../../system/sensitive-paths'
import { ownProgram } from '../sandbox/policy'
import type { Repository } from '../sandbox/survey'
import { keepSearch, keptSearch, type Search, searchFile } from './history-search'

/** Collects the secrets in git's settings, and in every version of a secret file that a repository holds. */
export class RepositorySecrets {
  /** One of these changes when there is something new to read. */
  readonly telltales: string[]
  settingsRead = Promise.resolve()
  areInHistory = false
  private search: (Search & { file: string }) | undefined
  /** The blobs that have been read. */
  private readonly blobs = new Set<string>()

  constructor(
    private readonly repository: Repository,
    private readonly home: string,
    private readonly found: Set<string>,
    private readonly inTurn: (task: () => Promise<void>) => Promise<void>,
  ) {
    const { own, common } = repository
    const shared = [
      'packed-refs',
      'config',
      'refs/heads',
      'refs/tags',
      'refs/stash',
      'FETCH_HEAD',
      'objects/pack',
      'reftable',
    ]
    this.telltales = [
      ...shared.map((name) => join(common, name)),
      ...['HEAD', 'index', 'logs/HEAD'].map((name) => join(own, name)),
      join(homedir(), '.gitconfig'),
    ]
  }

  refresh(): void {
    this.settingsRead = this.settingsRead.then(() => this.readSettings())
    void this.inTurn(() => this.readHistory())
  }

  private async readSettings(): Promise<void> {
    for (const entry of (await text(this.git(['config', '--list', '-z']))).split('\0')) {
      const [key = '', ...lines] = entry.split('\n')
      // The middle of a key may be an address with a token, or a branch with any name.
      const name = key.slice(key.lastIndexOf('.') + 1)
      for (const value of [...secretsOfVariable('', key), ...secretsOfVariable(name, lines.join('\n'))])
        this.found.add(value)
    }
  }

  private async readHistory(): Promise<void> {
    const file = searchFile(this.home, this.repository)
    if (this.search?.file !== file) this.search = { ...keptSearch(file), file }
    const { tips: known, blobs } = this.search
    const exits: Promise<boolean>[] = []
    const tips: string[] = (await text(this.git(['rev-parse', '--all'], '', exits))).match(/^\w+$/gm) ?? []
    const range = ['rev-list', '--all', '--reflog', '--ignore-missing', '--stdin']
    const commits = this.git(range, known.map((tip) => `^${tip}\n`).join(''), exits)
    // Names are matched here, since git takes several times as long to match them.
    const changes = ['diff-tree', '--stdin', '-r', '-c', '--raw', '--root', '--no-renames', '--no-commit-id']
    const [committed, staged] = await Promise.all([
      secretBlobsIn(this.git(changes, commits, exits)),
      secretBlobsIn(this.git(['ls-files', '--stage'])),
    ])
    // A search that broke off is made again.
    if ((await Promise.all(exits)).every(Boolean) && tips.join() !== known.join()) {
      const made = { tips, blobs: [...new Map([...blobs, ...committed])] }
      this.search = { ...made, file }
      keepSearch(file, made)
    }
    const names = new Map([...blobs, ...committed, ...staged])
    const ids = [...names.keys()].filter((id) => !this.blobs.has(id))
    if (ids.length === 0) return
    for (const [id, content] of blobsIn(await buffer(this.git(['cat-file', '--batch'], `${ids.join('\n')}\n`)))) {
      this.blobs.add(id)
      for (const value of secretsIn(names.get(id) ?? '', content)) {
        this.found.add(value)
        this.areInHistory = true
      }
    }
  }

  /**
   * What git prints, whether or not it then fails, which `exits` gets to know. This runs outside the sandbox, so it takes
   * only commands that start no filter or driver, and shuts the two other ways in which a repository's settings could make it
   * run a program.
   */
  private git(args: string[], input: string | Readable = '', exits: Promise<boolean>[] = []): Readable {
    const git = ownProgram('git')
    const cwd = this.repository.top
    if (!git || !existsSync(join(cwd, '.git'))) return Readable.from([])
    const { HOME, USERPROFILE, XDG_CONFIG_HOME } = process.env
    const env = { HOME, USERPROFILE, XDG_CONFIG_HOME, GIT_ALLOW_PROTOCOL: 'none', GIT_FLUSH: '0' }
    const child = spawn(git, ['-c', 'core.fsmonitor=false', ...args], { cwd, env, stdio: ['pipe', 'pipe', 'ignore'] })
    child.on('error', () => {})
    exits.push(new Promise((done) => child.on('close', (code) => done(code === 0))))
    pipeline(typeof input === 'string' ? Readable.from(input) : input, child.stdin, () => {})
    return child.stdout
  }
}

/** The blobs of secret files in the lines of `diff-tree` or `ls-files`, which end in `ID STATUS`, a tab and a path. */
async function secretBlobsIn(listing: Readable): Promise<[id: string, name: string][]> {
  const blobs: [string, string][] = []
  for await (const line of createInterface({ input: listing })) {
    const [, id, path = ''] = / (\w{40,}) \w+\t"?(.+?)"?$/.exec(line) ?? []
    const name = posix.basename(path)
    if (id && mayHoldSecrets(name)) blobs.push([id, name])
  }
  return blobs
}

/** The contents in the output of `git cat-file --batch`, where each follows a line `ID TYPE SIZE`. */
function* blobsIn(output: Buffer): Generator<[id: string, content: string]> {
  for (let at = 0, end = output.indexOf('\n'); end >= 0; end = output.indexOf('\n', at)) {
    const [id = '', type, size] = output.toString('utf8', at, end).split(' ')
    at = size ? end + Number(size) + 2 : end + 1
    if (type === 'blob') yield [id, output.toString('utf8', end + 1, at - 1)]
  }
}
