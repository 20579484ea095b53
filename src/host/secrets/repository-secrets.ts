import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, posix } from 'node:path'
import { secretsOfFile, secretsOfVariable } from '../../system/credentials'
import { mayHoldSecrets, SECRET_FILE_GLOBS } from '../../system/sensitive-paths'
import { ownProgram } from '../sandbox/policy'
import type { Repository } from '../sandbox/survey'

const PATHSPECS = SECRET_FILE_GLOBS.map((glob) => `:(icase)*${glob.replace(/^\*/, '')}`)
const MAX_OUTPUT_BYTES = 64_000_000

/** Collects the secrets in git's settings, and in every version of a secret file that a repository holds. */
export class RepositorySecrets {
  /** One of these changes when there is something new to read. */
  readonly telltales: string[]
  settingsRead = Promise.resolve()
  /** The commits whose history has been gone through. */
  private tips: string[] = []
  private readonly blobs = new Set<string>()

  constructor(
    private readonly repository: Repository,
    private readonly found: Set<string>,
    private readonly inTurn: (task: () => Promise<void>) => Promise<void>,
  ) {
    const { own, common } = repository
    const shared = ['.', 'config', 'refs/heads', 'refs/tags', 'refs/stash', 'FETCH_HEAD', 'objects/pack', 'reftable']
    this.telltales = [
      ...shared.map((name) => join(common, name)),
      ...['index', 'logs/HEAD'].map((name) => join(own, name)),
      join(homedir(), '.gitconfig'),
    ]
  }

  refresh(): void {
    this.settingsRead = this.settingsRead.then(() => this.readSettings())
    void this.inTurn(() => this.readHistory())
  }

  private async readSettings(): Promise<void> {
    for (const entry of String(await this.git(['config', '--list', '-z'])).split('\0')) {
      const [key = '', ...lines] = entry.split('\n')
      // The middle of a key may be an address with a token, or a branch with any name.
      const name = key.slice(key.lastIndexOf('.') + 1)
      for (const value of [...secretsOfVariable('', key), ...secretsOfVariable(name, lines.join('\n'))])
        this.found.add(value)
    }
  }

  private async readHistory(): Promise<void> {
    const tips = String(await this.git(['rev-parse', '--all'])).match(/^\w+$/gm) ?? []
    const known = this.tips.map((tip) => `^${tip}`)
    const commits = await this.git(['rev-list', '--all', '--reflog', '--ignore-missing', '--stdin'], known)
    const changes = ['diff-tree', '--stdin', '-r', '-c', '--raw', '--root', '--no-renames', '--no-commit-id', '-z']
    const [committed, staged] = await Promise.all([
      commits.length > 0 ? this.git([...changes, '--', ...PATHSPECS], [String(commits).trim()]) : '',
      this.git(['ls-files', '--stage', '-z', '--', ...PATHSPECS]),
    ])
    this.tips = tips
    const entries = [
      ...String(committed).matchAll(/ (\w+) [A-Z]+\0([^\0]+)/g),
      ...String(staged).matchAll(/ (\w+) \d\t([^\0]+)/g),
    ]
    const ids = entries
      .filter(([, id = '', path = '']) => mayHoldSecrets(posix.basename(path)) && !this.blobs.has(id))
      .map(([, id = '']) => id)
    if (ids.length === 0) return
    for (const id of ids) this.blobs.add(id)
    for (const text of blobsIn(await this.git(['cat-file', '--batch'], [...new Set(ids)])))
      for (const value of secretsOfFile(text)) this.found.add(value)
  }

  /**
   * What git printed, even if it then failed. This runs outside the sandbox, so it takes only commands that start no filter
   * or driver, and shuts the two other ways in which a repository's settings could make it run a program.
   */
  private git(args: string[], input: string[] = []): Promise<Buffer> {
    const git = ownProgram(process.platform === 'win32' ? 'git.exe' : 'git')
    if (!git || !existsSync(join(this.repository.top, '.git'))) return Promise.resolve(Buffer.alloc(0))
    const { HOME, USERPROFILE, XDG_CONFIG_HOME } = process.env
    const env = { HOME, USERPROFILE, XDG_CONFIG_HOME, GIT_ALLOW_PROTOCOL: 'none' }
    const options = { cwd: this.repository.top, env, encoding: 'buffer', maxBuffer: MAX_OUTPUT_BYTES } as const
    return new Promise((done) => {
      const { stdin } = execFile(git, ['-c', 'core.fsmonitor=false', ...args], options, (_, stdout) => done(stdout))
      stdin?.on('error', () => {}).end(input.map((line) => `${line}\n`).join(''))
    })
  }
}

/** The contents in the output of `git cat-file --batch`, where each follows a line `ID TYPE SIZE`. */
function* blobsIn(output: Buffer): Generator<string> {
  for (let at = 0, end = output.indexOf('\n'); end >= 0; end = output.indexOf('\n', at)) {
    const [, type, size] = output.toString('utf8', at, end).split(' ')
    at = size ? end + Number(size) + 2 : end + 1
    if (type === 'blob') yield output.toString('utf8', end + 1, at - 1)
  }
}
